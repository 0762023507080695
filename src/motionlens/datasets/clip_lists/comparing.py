"""Whether two sketches show the same footage, in spite of a trim, a mirror, a reversal or a crop.

A sketch is split into what stays and what changes, and both must agree. What stays tells one place
from another, and what changes tells one event from another before the same camera.
"""

from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from motionlens.datasets.clip_lists.sketches import COLOUR_WAVES, GREY_WAVES, Sketch, centres, sines

# Differences are root mean squares over the picture, in levels from 0 to 255.
_TINT = 6  # by which encoding may shift a whole picture's colour
_NOISE, _STILL = 0.4, 0.25  # the most that compression changes, and that a still clip does
_BLUR = 0.7  # of compression and scaling in what stays
_CHANGE_SHARE, _PLACE_SHARE = 0.28, 0.15  # of each part's size, by which copies may differ
_UNCROPPED_SHARE = 0.16  # of what changes, if no crop blurs the comparison
_ROUGH_SHARE, _ROUGH_TINT = 1.1, 30  # the tolerances before a crop is undone
_MARGINS = np.linspace(0, 0.15, 7)  # that a crop may take from each side
_CUT_OFF = np.add.outer(*2 * [np.add.outer(_MARGINS, _MARGINS).ravel()])  # by each pair of crops
_OFFSETS, _TRIED = 48, 8  # ways to line two clips up in time, and those for which crops are tried
_FEWEST_FRAMES = 4  # that two clips must share
_SAME_MOMENT, _SAME_WAY = 0.2, 0.5  # a share of the change within a clip, and a cosine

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


class Match(NamedTuple):
    is_flipped: bool  # mirrored or reversed
    times: tuple[float, float]  # a moment that both show, on the clock of each


class _Pairings(NamedTuple):
    """Ways to line up two clips. Each array has a row for each way, and then one for each frame."""

    times: Array  # on the longer clip's clock, of the shorter one's frames
    weights: Array  # that sum to 1, and are 0 for a frame that the longer clip lacks
    is_reversed: NDArray[np.bool_]
    is_whole: NDArray[np.bool_]  # whether the clips' ends meet


class _Parts(NamedTuple):
    """A clip in each pairing, as arrays of shape (pairings, frames, waves)."""

    change: Array  # from the mean frame
    place: Array  # the mean frame alone


def without_colour(waves: Array) -> tuple[Array, Array]:
    """Split waves into the picture's mean colour, and the rest."""
    colour = waves @ _TO_COLOUR
    return colour, waves - colour @ _PLAIN


def shared_footage(one: Sketch, other: Sketch) -> Match | None:
    """Find out whether one clip shows half or more of the other."""
    if one.seconds > other.seconds:
        match = shared_footage(other, one)
        return match and match._replace(times=(match.times[1], match.times[0]))
    colours = (x.waves @ _TO_COLOUR for x in (one, other))
    if not one.seconds or cdist(*colours).min() > _ROUGH_TINT:
        return None
    pairings = _pairings(one, other)
    ours = _split(one.waves[None], pairings.weights)
    theirs = _split(_waves_at(other, pairings.times), pairings.weights)

    # Unrelated clips of one camera may share an empty scene, so what they share must move.
    motions = [float(x.waves.var(axis=0).sum()) for x in (one, other)]
    is_still = sum(motions) / 2 < _STILL**2
    shared = np.minimum(_energy(ours.change), _energy(theirs.change))
    moves = shared > max(min(motions) / 8, _NOISE**2)
    scores = _rough_misfits(ours, theirs, is_still)
    scores[~(moves | pairings.is_whole)] = np.inf
    is_tried = np.repeat(pairings.is_whole[:, None], len(MIRRORS), axis=1)
    is_tried.flat[np.argsort(scores, axis=None)[:_TRIED]] = True
    ways, mirrors = np.nonzero(is_tried & np.isfinite(scores))
    if not len(ways):
        return None

    ours = _Parts(*(part[ways] for part in ours))
    theirs = _Parts(*(part[ways] * MIRRORS[mirrors, None] for part in theirs))
    noise = np.where(pairings.is_whole[ways], _NOISE, _NOISE / 3)  # many parts could fit by chance
    misfits = np.minimum(*(_misfit(*x, noise, is_still) for x in ((ours, theirs), (theirs, ours))))
    is_flipped = (mirrors > 0) | pairings.is_reversed[ways]
    if not (fitting := np.flatnonzero(misfits < 1)).size:
        return None
    best = min(fitting, key=lambda at: (is_flipped[at], misfits[at]))
    frames = np.flatnonzero(pairings.weights[ways[best]])
    middle = frames[len(frames) // 2]
    times = float(one.times[middle]), float(pairings.times[ways[best], middle])
    return Match(bool(is_flipped[best]), times)


def runs_on(one: Sketch, other: Sketch) -> Match | None:
    """Find out whether one clip continues the other, or overlaps it by a little.

    A first and a last frame must both be in the other clip, and things must move the same way
    there: unrelated clips may share an empty scene, or cross each other.
    """
    change = min(np.linalg.norm(x.waves[-1] - x.waves[0]) for x in (one, other))
    if change < _STILL:
        return None
    for mirror, signs in enumerate(MIRRORS):
        distances = cdist(one.waves, signs * other.waves)
        if not (is_near := distances < _SAME_MOMENT * change).any():
            continue
        colours = (x @ _TO_COLOUR for x in (one.waves, signs * other.waves))
        is_near &= cdist(*colours) < _TINT
        is_near &= _headings(one) @ (signs * _headings(other)).T > _SAME_WAY
        if all(is_near[end].any() or is_near[:, end].any() for end in (0, -1)):
            ours, theirs = np.argwhere(is_near)[0]
            return Match(mirror > 0, (float(one.times[ours]), float(other.times[theirs])))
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
    is_reversed = np.arange(len(times)) >= len(forwards)
    return _Pairings(times[kept], weights.astype(np.float32), is_reversed[kept], is_whole[kept])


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


def _misfit(whole: _Parts, cropped: _Parts, noise: Array, is_still: bool) -> Array:
    """Return each pairing's difference under its best crop, as a share of what is allowed."""
    change, motion = _under_each_crop(whole.change, cropped.change)
    shares = np.full(change.shape[1:], _CHANGE_SHARE)
    shares[0, 0] = _UNCROPPED_SHARE
    allowed = shares**2 * motion + np.minimum(noise[:, None, None] ** 2, motion)

    one, other = whole.place @ _TO_COLOUR, cropped.place @ _TO_COLOUR
    middle, tint = (one + other) / 2, (one - other).clip(-_TINT, _TINT) / 2
    places = whole.place - (middle + tint) @ _PLAIN, cropped.place - (middle - tint) @ _PLAIN
    place, contrast = _under_each_crop(*places)
    misfits = place / (_PLACE_SHARE**2 * (contrast + motion) + _BLUR**2)
    # The place says which crop it is. Any other could slide one event onto a like one.
    misfits[misfits > 3 * misfits.min(axis=(1, 2), keepdims=True) + 0.03] = np.inf
    # A crop changes the mean colour only by what it cuts off.
    shift = np.linalg.norm(one - other, axis=-1, keepdims=True)
    misfits[shift > _TINT + _CUT_OFF * np.sqrt(contrast.clip(0))] = np.inf
    # In still clips the place is all that can differ, so it must agree more closely.
    misfits = 4 * misfits if is_still else np.maximum(misfits, change / (allowed + 1e-9))
    return np.asarray(misfits.min(axis=(1, 2)))


def _under_each_crop(whole: Array, cropped: Array) -> tuple[Array, Array]:
    """Return the energy of two clips' difference, and their mean energy, under every crop.

    The results have the shape (pairings, vertical crops, horizontal crops). They are sums of
    products of two waves, so the frames are summed over once and not for each crop.
    """
    sums, first, count = [], 0, len(whole)
    for channels, n in _GROUPS:
        waves = slice(first, first := first + channels * n * n)
        a, b = (x[..., waves].reshape(count, -1, n * n) for x in (whole, cropped))
        products = np.array([x.swapaxes(1, 2) @ y for x, y in ((a, a), (b, b), (a, b))])
        by_axis = products.reshape(3, count, n, n, n, n).swapaxes(3, 4).reshape(3, count, n * n, -1)
        sums.append(_crop_forms(n)[:, None] @ by_axis @ _crop_forms(n)[:, None].swapaxes(2, 3))
    of_whole, of_cropped, of_both = sums[0] + sums[1]
    return of_whole + of_cropped - 2 * of_both, (of_whole + of_cropped) / 2


@cache
def _crop_forms(count: int) -> Array:
    """Return how pairs of waves along one axis are weighed under each crop, for `_under_each_crop`.

    A picture and its crop are compared by the mixtures of their waves that are most nearly the
    same function of place, which are their canonical vectors. The less alike, the less weight.
    """
    forms, places = [], centres(480)
    for before, after in product(_MARGINS, repeat=2):
        width = 1 - before - after
        inner = sines(count, (places - before) / width) / width**0.5
        left, cosines, right = np.linalg.svd(sines(count, places) @ inner.T / len(places))
        weights = (1 + (1 - cosines[:, None]) / 0.005) ** -1
        a, b = weights * left.T, weights * right * width**0.5
        forms.append([(x.T @ y).ravel() for x, y in ((a, a), (b, b), (a, b))])
    return np.swapaxes(forms, 0, 1)


def _energy(frames: Array) -> Array:
    return np.asarray(np.einsum("ptn,ptn->p", frames, frames))
