"""Finding the clips that share footage, among many, and a model's training footage in a video.

Each sketch is compared with a few others, which an index of rough keys proposes. So the time grows
with the number of clips, and not with that of their pairs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from math import inf
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from motionlens.datasets.clip_lists.comparing import (
    MIRRORS,
    Array,
    Match,
    runs_on,
    shared_footage,
    without_colour,
)
from motionlens.datasets.clip_lists.sketches import GREY_WAVES, Sketch, sketches_in, windows_of
from motionlens.datasets.clip_lists.spans import Span

_NEIGHBOURS, _SHORTLIST = 6, 128  # that each key proposes, and that are ranked by their motion
_SLACK = (
    0.5  # by which a neighbour may be further off than the true one, which keeps a search short
)
_REACH = 30  # seconds around a clip that are searched for training footage
# The grey waves that a crop changes least.
_BROADEST = [GREY_WAVES * down + across for down in range(3) for across in range(3)]


def overlapping(sketches: Sequence[str]) -> Iterator[tuple[int, int, bool]]:
    """Yield the pairs of clips that overlap, or of which one continues the other.

    With each comes whether one of the two is mirrored or reversed.
    """
    firsts: dict[str, int] = {}
    for at, text in enumerate(sketches):
        if text and (first := firsts.setdefault(text, at)) != at:
            yield first, at, False
    views = [(at, view) for text, at in firsts.items() for view in sketches_in(text)]
    found = [view for _, view in views]
    pairs = {tuple(sorted((views[x][0], views[y][0]))) for x, y in _candidates(found, found)}
    for one, other in sorted(pairs):
        if one != other and (match := _match(sketches[one], sketches[other])):
            yield one, other, match.is_flipped


def located(
    trained_on: Sequence[Span], clips: Sequence[Span], files: Mapping[str, Path]
) -> list[Span]:
    """Find training footage in and around clips, whose `files` are given by their digests.

    Return a moment of each find. It ties a copy's clips to the training shot, wherever they begin.
    """
    known = {span.video for span in trained_on}
    wanted = [x for text in dict.fromkeys(x.sketch for x in trained_on) for x in sketches_in(text)]
    if not wanted:
        return []
    windows = [
        (video, window)
        for video, spans in _surroundings([x for x in clips if x.video not in known]).items()
        for span in spans
        for window in windows_of(files[video], *span)
    ]
    moments = set()
    for one, other in _candidates([window for _, window in windows], wanted):
        video, window = windows[one]
        if match := shared_footage(window, wanted[other]):
            moments.add((video, match.times[0]))
    return [
        Span(video=x, start=y, end=y + 1e-3, direction="", sketch="") for x, y in sorted(moments)
    ]


def _surroundings(clips: Sequence[Span]) -> dict[str, list[tuple[float, float]]]:
    """Return the spans of each video that are near any of its clips."""
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.start or 0):
        start, end = max(0, (clip.start or 0) - _REACH), (clip.end or inf) + _REACH
        if (spans := found[clip.video]) and start <= spans[-1][1]:
            start, reached = spans.pop()
            end = max(end, reached)
        spans.append((start, end))
    return found


@lru_cache(4096)  # a command reads its list once for each part
def _match(one: str, other: str) -> Match | None:
    pairs = [(ours, theirs) for ours in sketches_in(one) for theirs in sketches_in(other)]
    matches = [shared_footage(*pair) or runs_on(*pair) for pair in pairs]
    return min(filter(None, matches), default=None)


def _candidates(ours: Sequence[Sketch], theirs: Sequence[Sketch]) -> set[tuple[int, int]]:
    """Propose pairs of one sketch of each list, from the side of each."""
    if not (ours and theirs):
        return set()
    backwards = () if ours is theirs else _proposals(theirs, ours)
    return {*_proposals(ours, theirs), *((one, other) for other, one in backwards)}


def _proposals(asking: Sequence[Sketch], indexed: Sequence[Sketch]) -> Iterator[tuple[int, int]]:
    """Pair each sketch with those that have the nearest frames, and those that move most alike."""
    courses = np.array(list(map(_course, indexed)))
    by_frame = _nearest(_frame_keys, asking, indexed, _NEIGHBOURS)
    by_place, by_change = (
        _nearest(x, asking, indexed, _SHORTLIST) for x in (_place_key, _change_key)
    )
    for one, (frames, places, changes) in enumerate(
        zip(by_frame, by_place, by_change, strict=True)
    ):
        shortlist, course = np.unique(places + changes), _course(asking[one])
        products = np.einsum("rtn,ctn->crn", np.array([course, course[::-1]]), courses[shortlist])
        likeness = (products @ MIRRORS[:, _BROADEST].T).max(axis=(1, 2))
        alike = shortlist[np.argsort(-likeness)[:_NEIGHBOURS]].tolist()
        yield from ((one, other) for other in {*frames, *places[:_NEIGHBOURS], *alike})


def _nearest(
    keys_of: Callable[[Sketch], Array],
    asking: Sequence[Sketch],
    indexed: Sequence[Sketch],
    count: int,
) -> Iterator[list[int]]:
    """Yield for each sketch the `count` that are nearest to its first, middle and last key."""
    keys = list(map(keys_of, indexed))
    owners = np.repeat(np.arange(len(keys)), list(map(len, keys)))
    tree, ranks = (
        KDTree(np.vstack(keys)),
        np.arange(min(len(owners), count * max(map(len, keys)))) + 1,
    )
    for own in keys if asking is indexed else map(keys_of, asking):
        _, found = tree.query(own[sorted({0, len(own) // 2, len(own) - 1})], ranks, eps=_SLACK)
        yield [
            other for near in owners[found].tolist() for other in list(dict.fromkeys(near))[:count]
        ]


def _moments(sketch: Sketch, count: int) -> Array:
    """Return the waves of so many frames, evenly spaced in time."""
    times = np.linspace(sketch.times[0], sketch.times[-1], count)
    return np.asarray(sketch.waves[np.abs(sketch.times - times[:, None]).argmin(axis=1)])


def _course(sketch: Sketch) -> Array:
    """Return how a clip's broadest waves change, at a length of 1."""
    change = _moments(sketch, 12)[:, _BROADEST]
    change = change - change.mean(axis=0)
    return np.asarray(change / max(float(np.linalg.norm(change)), 1e-6))


def _frame_keys(sketch: Sketch) -> Array:
    """Describe each frame by its colour and broadest waves, less the signs that mirrors change."""
    colour, rest = without_colour(sketch.waves)
    return np.hstack([colour, np.abs(rest[:, _BROADEST])])


def _place_key(sketch: Sketch) -> Array:
    """Describe a clip by its mean frame and by how much each wave changes."""
    spread = sketch.waves[:, _BROADEST].std(axis=0)
    return np.hstack([_frame_keys(sketch).mean(axis=0), spread])[None]


def _change_key(sketch: Sketch) -> Array:
    """Describe a clip by the course of its change, which tells one camera's clips apart.

    The key is the distances between some moments, and is the same when the clip is reversed.
    """
    frames = _moments(sketch, 7)
    distances = np.log(0.2 + np.linalg.norm(frames[:, None] - frames, axis=-1))
    ours, reverse = (
        x[[0, 1, 2, 0, 1, 0], [1, 2, 3, 2, 3, 3]] for x in (distances, distances[::-1, ::-1])
    )
    colours = np.log(0.2 + sketch.waves[:, GREY_WAVES**2 :: 4].std(axis=0))
    return np.hstack([ours + reverse, np.abs(ours - reverse), distances[0, -1], colours])[None]
