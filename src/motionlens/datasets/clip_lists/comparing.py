"""Whether two sketches show the same footage, in spite of a trim, a turn, a grade or a crop.

A sketch is split into what stays and what changes, and both must agree. What stays tells one place
from another, and what changes tells one event from another before the same camera.

A plain ground tells neither. There a like thing on a nearby path could pass for a cropped copy, so
the clips must agree closely, and another colour or another axis makes another clip.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from motionlens.datasets.clip_lists.sketches import (
    COLOUR_WAVES,
    GREY_WAVES,
    NUMBERS,
    Sketch,
    centres,
    sines,
)

# Differences are root mean squares over the picture, in levels from 0 to 255.
_TINT = 6  # by which encoding may shift a whole picture's colour
_NOISE, _STILL = 0.4, 0.25  # the most that compression changes, and that a still clip does
_BLUR = 0.7  # of compression and scaling in what stays
_CHANGE_SHARE, _PLACE_SHARE = 0.28, 0.15  # of each part's size, by which copies may differ
_UNCROPPED_SHARE = 0.16  # of what changes, if no crop blurs the comparison
_ROUGH_SHARE, _ROUGH_TINT = 1.1, 30  # the tolerances before a crop is undone
_WIDEST_MARGIN = 0.15  # that a crop may take from each side
_MARGINS, _FINE_MARGINS = 7, 13  # that are tried up to it, at first and on a plain ground
_CLOSE_SHARE, _CLOSE_SIZE = 0.055, 0.012  # on a plain ground, for what changes and for its size
_CLOSE_NOISE, _HOPELESS = 0.33, 6  # there; and a misfit that no shift in time mends
_ASIDE = 0.04  # of the change within a clip, by which a frame may lie off the other clip's path
_LEAST_GRADE, _MOST_GRADE = 1.06, 2.5  # by which a grade multiplies the contrast
_UNEVEN, _UNEVEN_TINTED = 1.2, 2  # and what moves beyond what stays, without a tint and with
_ALIKE_FRAMES = 0.6  # the cosine that some pair of frames reaches in a graded or turned copy
_THROUGHOUT = 0.8  # of each of two clips
_OFFSETS, _TRIED = 48, 8  # ways to line two clips up in time, and those for which crops are tried
_FEWEST_FRAMES = 4  # that two clips must share
_SAME_MOMENT, _SAME_WAY = 0.2, 0.5  # a share of the change within a clip, and a cosine
_NEXT_MOMENT, _ENDING = 0.35, 4  # that share between two clips' ends, and the frames of an end
_FAR_ENDS = 7  # times the gap between the ends that meet, by which the other two must differ

Array = NDArray[np.floating[Any]]

_GROUPS = (1, GREY_WAVES), (2, COLOUR_WAVES)  # channels, and their waves along each axis


def _of_each_wave(down: Array, across: Array) -> Array:
    """Multiply a value for each vertical wave by one for each horizontal one, in order."""
    return np.hstack([np.tile(np.outer(down[:n], across[:n]).ravel(), k) for k, n in _GROUPS])


_KEPT, _FLIPPED = np.ones(GREY_WAVES), (-1.0) ** np.arange(GREY_WAVES)
MIRRORS = np.array([_of_each_wave(*signs) for signs in product((_KEPT, _FLIPPED), repeat=2)])
_FLAT = sines(GREY_WAVES, centres(96)).mean(axis=1)
# The waves of a plain picture, for each channel.
_PLAIN = block_diag(*(np.outer(_FLAT[:n], _FLAT[:n]).ravel() for k, n in _GROUPS for _ in range(k)))
_TO_COLOUR = np.linalg.pinv(_PLAIN)
_IS_GREY = np.arange(NUMBERS) < GREY_WAVES**2
# Swapping a picture's axes puts its waves in this order. With a mirror, that is a quarter turn.
TRANSPOSED = np.hstack(
    [
        np.arange(GREY_WAVES**2).reshape(GREY_WAVES, -1).T.ravel(),
        np.arange(GREY_WAVES**2, NUMBERS).reshape(2, COLOUR_WAVES, -1).swapaxes(1, 2).ravel(),
    ]
)


class Match(NamedTuple):
    misfit: float  # from 0 to 1, as a share of the difference that is allowed
    is_throughout: bool  # whether the clips agree from end to end, as mere lookalikes may too
    times: tuple[float, float]  # a moment that both show, on the clock of each


class _Pairings(NamedTuple):
    """Ways to line up two clips. Each array has a row for each way, and then one for each frame."""

    times: Array  # on the longer clip's clock, of the shorter one's frames
    weights: Array  # that sum to 1, and are 0 for a frame that the longer clip lacks
    is_whole: NDArray[np.bool_]  # whether the clips' ends meet


class _Parts(NamedTuple):
    """A clip in each pairing, as arrays of shape (pairings, frames, waves)."""

    change: Array  # from the mean frame
    place: Array  # the mean frame alone


def without_colour(waves: Array) -> tuple[Array, Array]:
    """Split waves into the picture's mean colour, and the rest."""
    colour = waves @ _TO_COLOUR
    return colour, waves - colour @ _PLAIN


def shapes_of(waves: Array) -> Array:
    """Return the grey waves less the mean, at a length of 1. A grade hardly changes them."""
    rest = without_colour(waves)[1] * _IS_GREY
    return np.asarray(rest / (np.linalg.norm(rest, axis=-1, keepdims=True) + 1e-6))


def shared_footage(one: Sketch, other: Sketch) -> Match | None:
    """Find out whether one clip shows half or more of the other."""
    if one.seconds > other.seconds:
        match = shared_footage(other, one)
        return match and match._replace(times=(match.times[1], match.times[0]))
    if not one.seconds:
        return None
    matches = (_shared(one, view, is_graded) for view, is_graded in _edits(one, other))
    return next(filter(None, matches), None)


def _edits(one: Sketch, other: Sketch) -> Iterator[tuple[Sketch, bool]]:
    """Yield the views of `other` that are worth comparing, and whether to allow for a grade."""
    is_near = cdist(one.waves @ _TO_COLOUR, other.waves @ _TO_COLOUR).min() <= _ROUGH_TINT
    if is_near:
        yield other, False
    if one.is_plain and other.is_plain:
        return
    shapes = shapes_of(one.waves) * MIRRORS[:, None]
    for view in other, other._replace(waves=other.waves[:, TRANSPOSED]):
        if (shapes @ shapes_of(view.waves).T).max() > _ALIKE_FRAMES:
            if is_near and view is not other:
                yield view, False
            yield view, True


def _shared(one: Sketch, other: Sketch, is_graded: bool) -> Match | None:
    """Line a clip up with a longer one, under each mirror and crop."""
    pairings = _pairings(one, other)
    ours = _split(one.waves[None], pairings.weights)
    theirs = _split(_waves_at(other, pairings.times), pairings.weights)

    # Unrelated clips of one camera may share an empty scene, so what they share must move.
    motions = [float(x.waves.var(axis=0).sum()) for x in (one, other)]
    is_still = sum(motions) / 2 < _STILL**2
    shared = np.minimum(_energy(ours.change), _energy(theirs.change))
    moves = shared > max(min(motions) / 8, _NOISE**2)
    is_possible = moves | pairings.is_whole
    if is_graded:
        ours, theirs, is_grade = _in_one_grade(ours, theirs, is_still)
        is_possible &= is_grade
    scores = _rough_misfits(ours, theirs, is_still)
    scores[~is_possible] = np.inf
    is_tried = np.repeat(pairings.is_whole[:, None], len(MIRRORS), axis=1)
    is_tried.flat[np.argsort(scores, axis=None)[:_TRIED]] = True
    ways, mirrors = np.nonzero(is_tried & np.isfinite(scores))
    if not len(ways):
        return None

    ours = _Parts(*(part[ways] for part in ours))
    theirs = _Parts(*(part[ways] * MIRRORS[mirrors, None] for part in theirs))
    noise = np.where(pairings.is_whole[ways], _NOISE, _NOISE / 3)  # many parts could fit by chance
    orders = (ours, theirs), (theirs, ours)
    misfits = np.minimum(*(_misfit(*pair, noise, is_still, is_graded) for pair in orders))
    for best in (x for x in np.argsort(misfits)[:_TRIED] if misfits[x] < 1):
        times, weights = pairings.times[ways[best]], pairings.weights[ways[best]]
        misfit, frames = float(misfits[best]), np.flatnonzero(weights)
        if one.is_plain and other.is_plain and not is_still:
            mirrored = other._replace(waves=other.waves * MIRRORS[mirrors[best]].astype(np.float32))
            misfit = _close_misfit(one, mirrored, times, weights)
        if misfit < 1:
            is_throughout = np.ptp(times[frames]) > _THROUGHOUT * other.seconds
            middle = frames[len(frames) // 2]
            moment = float(one.times[middle]), float(times[middle])
            return Match(misfit, bool(is_throughout), moment)
    return None


def _in_one_grade(
    ours: _Parts, theirs: _Parts, is_still: bool
) -> tuple[_Parts, _Parts, NDArray[np.bool_]]:
    """Make two clips grey, and equal in brightness and contrast. Say where a grade could do that.

    A grade changes the ground too. Where only the moving thing differs, it is another thing.
    """
    (colour, rest), (their_colour, their_rest) = (without_colour(x.place) for x in (ours, theirs))

    # A large thing of another colour also shifts the mean colour.
    by_the_thing = 2 * np.abs(np.sqrt(_energy(ours.change)) - np.sqrt(_energy(theirs.change)))

    def gain(one: Array, other: Array, floor: float) -> Array:
        return np.sqrt((_energy(one) + floor**2) / (_energy(other) + floor**2))

    ours = _Parts(ours.change * _IS_GREY, rest * _IS_GREY)
    theirs = _Parts(theirs.change * _IS_GREY, their_rest * _IS_GREY)
    of_change, of_place = (gain(*pair, _STILL) for pair in zip(ours, theirs, strict=True))
    of_hues = gain(rest * ~_IS_GREY, their_rest * ~_IS_GREY, _TINT)
    contrast, hues, uneven = np.exp(np.abs(np.log([of_place, of_hues, of_change / of_place])))
    is_tinted = np.linalg.norm(colour - their_colour, axis=(1, 2)) > _TINT + by_the_thing
    is_even = is_still | (uneven < np.where(is_tinted, _UNEVEN_TINTED, _UNEVEN))
    is_grade = is_tinted | (np.maximum(contrast, hues) > _LEAST_GRADE)
    is_grade &= is_even & (contrast < _MOST_GRADE)
    theirs = _Parts(
        theirs.change * of_change[:, None, None], theirs.place * of_place[:, None, None]
    )
    return ours, theirs, is_grade


def _close_misfit(one: Sketch, other: Sketch, times: Array, weights: Array) -> float:
    """Compare clips on a plain ground with finer crops, at times around a rough pairing.

    A crop that shifts a thing also enlarges it, which tells it from a like thing on another path.
    """
    ours, misfits = _split(one.waves[None], weights[None]), list[float]()
    for shift in np.array([0, -0.5, 0.5, -1, 1]) * one.seconds / _OFFSETS:
        shifted = (times + shift).clip(other.times[0], other.times[-1])
        theirs = _split(_waves_at(other, shifted[None]), weights[None])
        misfits += _fine_misfit(ours, theirs), _fine_misfit(theirs, ours)
        if not 1 <= min(misfits) < _HOPELESS:
            break
    return min(misfits)


def _fine_misfit(whole: _Parts, cropped: _Parts) -> float:
    """Return one pairing's difference under its best fine crop, as a share of what is allowed."""
    ours, theirs, both = _sums_under_crops(whole.change, cropped.change, _FINE_MARGINS)
    noise = np.minimum(_CLOSE_NOISE**2, _CHANGE_SHARE**2 * ours) + 1e-9
    change = (ours + theirs - 2 * both) / (_CLOSE_SHARE**2 * ours + noise)
    size = (ours - theirs) ** 2 / (4 * ours * (_CLOSE_SIZE**2 * ours + noise / 9) + 1e-9)
    if (misfits := np.maximum(change, size)).min() < 1:
        place, cropped_place = (without_colour(x.place)[1] for x in (whole, cropped))
        ours, theirs, both = _sums_under_crops(place, cropped_place, _FINE_MARGINS)
        # A crop changes the mean colour, which was taken off.
        allowed = (_CLOSE_SHARE + _cut_off(_FINE_MARGINS)) ** 2 * ours + _NOISE**2
        misfits = np.maximum(misfits, (ours + theirs - 2 * both) / allowed)
    return float(misfits.min())


def runs_on(one: Sketch, other: Sketch) -> Match | None:
    """Find out whether one clip continues the other, or overlaps it by a little.

    A first and a last frame must both be in the other clip, and things must move the same way
    there: unrelated clips may share an empty scene, or cross each other.
    """
    change = min(float(np.linalg.norm(x.waves[-1] - x.waves[0])) for x in (one, other))
    if change < _STILL:
        return None
    if not (one.is_plain and other.is_plain) and (match := _ends_meet(one, other, change)):
        return match
    for signs in MIRRORS:
        distances = cdist(one.waves, signs * other.waves)
        if not (is_near := distances < _SAME_MOMENT * change).any():
            continue
        colours = (x @ _TO_COLOUR for x in (one.waves, signs * other.waves))
        is_alike = cdist(*colours) < _TINT
        headings = _headings(one)[:, None], signs * _headings(other)
        is_alike &= (headings[0] * headings[1]).sum(axis=-1) > _SAME_WAY
        is_near &= is_alike
        is_beside = is_alike & (distances < 2 * _SAME_MOMENT * change)
        shares = is_beside.any(axis=1).mean(), is_beside.any(axis=0).mean()
        if (one.is_plain and other.is_plain) or max(shares) > _THROUGHOUT:
            # Frames of one path lie ahead of each other. Those of a parallel path lie aside.
            way = headings[0] + headings[1]
            way /= np.linalg.norm(way, axis=-1, keepdims=True) + 1e-6
            ahead = ((one.waves[:, None] - signs * other.waves) * way).sum(axis=-1)
            is_near &= distances**2 - ahead**2 < (_ASIDE * change) ** 2 + _NOISE**2
        if all(is_near[end].any() or is_near[:, end].any() for end in (0, -1)):
            ours, theirs = np.argwhere(is_near)[0]
            misfit = float(distances[is_near].min() / (_SAME_MOMENT * change))
            moment = float(one.times[ours]), float(other.times[theirs])
            return Match(misfit, bool(min(shares) > _THROUGHOUT), moment)
    return None


def _ends_meet(one: Sketch, other: Sketch, change: float) -> Match | None:
    """Find out whether one clip's first frame follows the other's last, though a thing turns there.

    The ends must be much nearer than the other two: unrelated clips may end where little shows.
    """
    for last, first in (-1, 0), (0, -1):
        gap, far_gap = (
            np.linalg.norm(one.waves[x] - other.waves[y]) for x, y in ((last, first), (first, last))
        )
        ends = (
            x.waves[-_ENDING:] if at else x.waves[:_ENDING]
            for x, at in ((one, last), (other, first))
        )
        step = max(np.linalg.norm(np.diff(x, axis=0), axis=1).max() for x in ends)
        reach = min(2 * step + _NOISE, _NEXT_MOMENT * change + _NOISE)
        if gap < reach and far_gap > _FAR_ENDS * gap:
            return Match(
                float(gap / reach), False, (float(one.times[last]), float(other.times[first]))
            )
    return None


def _headings(sketch: Sketch) -> Array:
    """Return the direction in which the waves change around each frame, or 0 if they rest."""
    at, reach = np.arange(len(sketch.times)), max(1, len(sketch.times) // 12)
    steps = sketch.waves[np.minimum(at + reach, at[-1])] - sketch.waves[np.maximum(at - reach, 0)]
    return np.asarray(steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), _STILL))


def _pairings(short: Sketch, long: Sketch) -> _Pairings:
    """List the ways in which a clip may lie on a longer one, forwards and backwards."""
    own, spare = short.times - float(short.times[0]), long.seconds - short.seconds
    count = _OFFSETS * min(8, round(long.seconds / short.seconds))
    offsets = [0, spare, *np.linspace(-short.seconds / 2, spare + short.seconds / 2, count)]
    stretched = own * long.seconds / short.seconds  # the same frames at another rate
    forwards = np.vstack([stretched, np.add.outer(offsets, own)])
    times = np.vstack([forwards, long.seconds - forwards])
    is_shared = (times > -1e-3) & (times < long.seconds + 1e-3)
    times += float(long.times[0])
    places = np.interp(times, long.times, np.arange(len(long.times)))
    is_whole = np.arange(len(times)) % len(forwards) == 0
    spanned = np.minimum(np.ptp(places, axis=1) + 1.001, is_shared.sum(axis=1))
    kept = is_whole | (spanned >= _FEWEST_FRAMES)
    weights = is_shared[kept] / is_shared[kept].sum(axis=1, keepdims=True)
    return _Pairings(times[kept], weights.astype(np.float32), is_whole[kept])


def _waves_at(sketch: Sketch, times: Array) -> Array:
    places = np.interp(times, sketch.times, np.arange(len(sketch.times)))
    before = np.minimum(places.astype(int), len(sketch.times) - 2)
    steps = np.diff(sketch.waves, axis=0)
    shares = (places - before).astype(np.float32)[..., None]
    return np.asarray(sketch.waves[before] + shares * steps[before])


def _split(waves: Array, weights: Array) -> _Parts:
    place = weights[:, None] @ waves
    return _Parts(np.sqrt(weights)[..., None] * (waves - place), place)


def _rough_misfits(ours: _Parts, theirs: _Parts, is_still: bool) -> Array:
    """Score each pairing with each mirror, before any crop is undone. The hopeless get infinity."""

    def difference(one: Array, other: Array, floor: Array | float) -> Array:
        energy = (_energy(one) + _energy(other))[:, None] / 2
        alike = np.einsum("ptn,ptn->pn", one, other) @ MIRRORS.T
        return np.asarray(2 * (energy - alike) / (energy + floor))

    our_rest, their_rest = (without_colour(x.place)[1] for x in (ours, theirs))
    place = difference(our_rest, their_rest, _energy(ours.change)[:, None] + _BLUR**2)
    change = difference(ours.change, theirs.change, np.inf if is_still else _STILL**2)
    return np.where(np.maximum(place, change) < _ROUGH_SHARE**2, place + change, np.inf)


def _misfit(whole: _Parts, cropped: _Parts, noise: Array, is_still: bool, is_graded: bool) -> Array:
    """Return each pairing's difference under its best crop, as a share of what is allowed."""
    change, motion = _under_each_crop(whole.change, cropped.change, is_graded)
    shares = np.minimum(_UNCROPPED_SHARE + _cut_off(_MARGINS), _CHANGE_SHARE)
    allowed = shares**2 * motion + np.minimum(noise[:, None, None] ** 2, motion)

    one, other = whole.place @ _TO_COLOUR, cropped.place @ _TO_COLOUR
    middle, tint = (one + other) / 2, (one - other).clip(-_TINT, _TINT) / 2
    places = whole.place - (middle + tint) @ _PLAIN, cropped.place - (middle - tint) @ _PLAIN
    place, contrast = _under_each_crop(*places, is_graded)
    misfits = place / (_PLACE_SHARE**2 * (contrast + motion) + _BLUR**2)
    # The place says which crop it is. Any other could slide one event onto a like one.
    misfits[misfits > 3 * misfits.min(axis=(1, 2), keepdims=True) + 0.03] = np.inf
    # A crop changes the mean colour only by what it cuts off.
    shift = np.linalg.norm(one - other, axis=-1, keepdims=True)
    misfits[shift > _TINT + _cut_off(_MARGINS) * np.sqrt(contrast.clip(0))] = np.inf
    # In still clips the place is all that can differ, so it must agree more closely.
    misfits = 4 * misfits if is_still else np.maximum(misfits, change / (allowed + 1e-9))
    return np.asarray(misfits.min(axis=(1, 2)))


def _under_each_crop(whole: Array, cropped: Array, is_graded: bool) -> tuple[Array, Array]:
    """Return the energy of two clips' difference, and their mean energy, under every crop.

    In a graded clip, a difference in contrast alone does not count.
    """
    ours, theirs, both = _sums_under_crops(whole, cropped, _MARGINS)
    energy = np.sqrt((ours * theirs).clip(0)) if is_graded else (ours + theirs) / 2
    return 2 * (energy - both), energy


def _sums_under_crops(whole: Array, cropped: Array, margins: int) -> tuple[Array, Array, Array]:
    """Return each clip's energy, and their product, under crops by so many margins on each side.

    The results have the shape (pairings, vertical crops, horizontal crops). They are sums of
    products of two waves, so the frames are summed over once and not for each crop.
    """
    sums, first, count = [], 0, len(whole)
    for channels, n in _GROUPS:
        waves = slice(first, first := first + channels * n * n)
        a, b = (x[..., waves].reshape(count, -1, n * n) for x in (whole, cropped))
        products = np.array([x.swapaxes(1, 2) @ y for x, y in ((a, a), (b, b), (a, b))])
        by_axis = products.reshape(3, count, n, n, n, n).swapaxes(3, 4).reshape(3, count, n * n, -1)
        forms = _crop_forms(n, margins)[:, None]
        sums.append(forms @ by_axis.astype(np.float32) @ forms.swapaxes(2, 3))
    of_whole, of_cropped, of_both = sums[0] + sums[1]
    return of_whole, of_cropped, of_both


@cache
def _cut_off(count: int) -> Array:
    """Return the sum of the four margins of each vertical and each horizontal crop."""
    along_one_axis = np.add.outer(_margins(count), _margins(count)).ravel()
    return np.add.outer(along_one_axis, along_one_axis).astype(np.float32)


def _margins(count: int) -> Array:
    return np.linspace(0, _WIDEST_MARGIN, count)


@cache
def _crop_forms(count: int, margins: int) -> Array:
    """Return how pairs of waves along one axis are weighed under each crop.

    A picture and its crop are compared by the mixtures of their waves that are most nearly the
    same function of place, which are their canonical vectors. The less alike, the less weight.
    """
    forms, places = [], centres(480)
    for before, after in product(_margins(margins), repeat=2):
        width = 1 - before - after
        inner = sines(count, (places - before) / width) / width**0.5
        left, cosines, right = np.linalg.svd(sines(count, places) @ inner.T / len(places))
        weights = (1 + (1 - cosines[:, None]) / 0.005) ** -1
        a, b = weights * left.T, weights * right * width**0.5
        forms.append([(x.T @ y).ravel() for x, y in ((a, a), (b, b), (a, b))])
    return np.swapaxes(forms, 0, 1).astype(np.float32)


def _energy(frames: Array) -> Array:
    return np.asarray(np.einsum("ptn,ptn->p", frames, frames))
