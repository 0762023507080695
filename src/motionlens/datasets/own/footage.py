"""Which clips of a list show the same footage, whatever their files are called.

A *take* is footage that runs on without a gap, and its clips are not independent. A *shot* is all
that lies between two cuts, and a model that was trained on a part of it has seen it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, starmap
from math import ceil, inf
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from motionlens.core.contents import video_digests
from motionlens.core.stages.data import Span
from motionlens.datasets.clips import load_clip
from motionlens.datasets.own.clip_list import ListedClip
from motionlens.video.reading import open_timeline
from motionlens.video.timeline import Frame

_ADJACENT = 0.5  # seconds between two clips of one take
_SIDE = 16  # of a thumbnail, in pixels
_ALIKE = 0.25  # of the change within a clip: frames that are nearer show the same moment
_CUT_LEVELS, _CUT_SHARE = 20, 0.5  # at a cut, so much of a thumbnail changes by so much
_LOOKS_A_SECOND, _MOST_LOOKS = 4, 256  # at a gap between two clips

Pair = tuple[int, int]  # places in the list
Thumbnails = NDArray[np.float32]


class Gap(NamedTuple):
    """The time between two clips. It ends before it starts if they overlap."""

    pair: Pair
    start: float
    end: float


class _Look(NamedTuple):
    time: float
    thumbnail: Thumbnails


class Groups:
    """The take and the shot of each clip, numbered in the order of files and times."""

    def __init__(self, clips: Sequence[ListedClip], trained_on: Iterable[Span] = ()) -> None:
        digests = video_digests([clip.file for clip in clips])
        files = {digest: file for file, digest in digests.items()}
        seen = [
            ListedClip(files[x.video], "", x.start, x.end, None)
            for x in trained_on
            if x.video in files
        ]
        every = [*clips, *seen]
        joined = DisjointSet(range(len(every)))
        order = sorted(range(len(every)), key=lambda at: (every[at].file, every[at].start or 0))

        def merge(pairs: Iterable[Pair]) -> list[int]:
            for pair in pairs:
                joined.merge(*pair)
            numbers = {x: at for at, x in enumerate(dict.fromkeys(joined[x] for x in order), 1)}
            return [numbers[joined[at]] for at in range(len(every))]

        def uncut(gaps: Iterable[Gap]) -> Iterator[Pair]:
            for pair, start, end in gaps:
                if not joined.connected(*pair) and not _has_cut(every[pair[0]].file, start, end):
                    yield pair

        gaps = list(_gaps(every, digests))
        merge(_alike(clips))
        self.takes = merge(uncut(x for x in gaps if x.end - x.start <= _ADJACENT))[: len(clips)]
        shots = merge(uncut(x for x in gaps if x.end - x.start > _ADJACENT))
        self.shots, self.seen_shots = shots[: len(clips)], set(shots[len(clips) :])


def _gaps(clips: Sequence[ListedClip], digests: dict[Path, str]) -> Iterator[Gap]:
    """Yield the gaps between the neighbours within each video."""
    last: dict[str, int] = {}  # by video, the clip that reaches furthest so far
    for at in sorted(range(len(clips)), key=lambda at: clips[at].start or 0):
        video = digests[clips[at].file]
        before = last.setdefault(video, at)
        if before != at:
            yield Gap((before, at), clips[before].end or inf, clips[at].start or 0)
            last[video] = max(before, at, key=lambda x: clips[x].end or inf)


def _has_cut(file: Path, start: float, end: float) -> bool:
    """Whether most of the picture changes from one frame to the next, between these times."""
    if end <= start:
        return False
    with open_timeline(file) as video:

        def look(frame: Frame) -> _Look:
            return _Look(frame.time, _thumbnail(video.pixels(frame)))

        def is_cut(one: _Look, other: _Look) -> bool:
            """Halve the time between them, since a moving camera changes as much, but slowly."""
            while _change(one, other) > _CUT_SHARE:
                middle = look(video.nearest((one.time + other.time) / 2))
                if middle.time in (one.time, other.time):
                    return True
                one, other = max((one, middle), (middle, other), key=lambda pair: _change(*pair))
            return False

        times = np.linspace(start, end, min(_MOST_LOOKS, 1 + ceil(_LOOKS_A_SECOND * (end - start))))
        looks = [*(look(video.around(x)[0]) for x in times), look(video.around(end - 1e-3)[1])]
        return any(starmap(is_cut, pairwise(looks)))


def _change(one: _Look, other: _Look) -> float:
    return float(np.mean(np.abs(one.thumbnail - other.thumbnail).max(axis=-1) > _CUT_LEVELS))


def _alike(clips: Sequence[ListedClip]) -> Iterator[Pair]:
    """Yield the pairs of which one continues the other, or is its copy in another encoding."""
    from sklearn.neighbors import NearestNeighbors  # it takes a second to import

    by_direction = defaultdict(list)
    for at, clip in enumerate(clips):
        by_direction[clip.direction].append(at)
    for places in (x for x in by_direction.values() if len(x) > 1):
        ends = np.array(
            [list(map(_thumbnail, load_clip(clips[x].source(2)).frames)) for x in places]
        )
        first, last = ends.reshape(len(places), 2, -1).swapaxes(0, 1)
        reach, both = _ALIKE * np.linalg.norm(last - first, axis=1), np.hstack([first, last])
        for known, sought in (first, last), (both, both):
            distances, found = NearestNeighbors(n_neighbors=2).fit(known).kneighbors(sought)
            is_near = distances < np.minimum(reach[:, None], reach[found])
            yield from ((places[x], places[found[x, y]]) for x, y in np.argwhere(is_near))


def _thumbnail(frame: NDArray[np.uint8]) -> Thumbnails:
    small = cv2.resize(np.ascontiguousarray(frame), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return small.astype(np.float32)
