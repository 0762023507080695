"""Which clips of a list show the same footage, whatever their files are called.

A *take* is footage that runs on without a gap, and its clips are not independent. A *shot* is all
that lies between two cuts, and a model that was trained on a part of it has seen it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil, inf
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from motionlens.core.contents import video_digests
from motionlens.core.stages.data import Span
from motionlens.datasets.clips import load_clip
from motionlens.datasets.own.clip_list import ListedClip
from motionlens.video.reading import read_frames

_ADJACENT = 0.5  # seconds between two clips of one take
_SIDE = 16  # of a thumbnail, in pixels
_ALIKE = 0.25  # of the change within a clip: frames that are nearer show the same moment
_CUT_LEVELS, _CUT_SHARE = 20, 0.5  # at a cut, so much of a thumbnail changes by so much
_LOOKS_A_SECOND, _MOST_LOOKS = 4, 256  # at a gap between two clips

Pair = tuple[int, int]  # places in the list
Thumbnails = NDArray[np.float32]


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

        gaps = list(_gaps(every, digests))
        near = [pair for pair, start, end in gaps if end - start <= _ADJACENT]
        self.takes = merge([*near, *_alike(clips)])[: len(clips)]
        shots = merge(
            pair
            for pair, start, end in gaps
            if not joined.connected(*pair) and not _has_cut(every[pair[0]].file, start, end)
        )
        self.shots, self.seen_shots = shots[: len(clips)], set(shots[len(clips) :])


def _gaps(
    clips: Sequence[ListedClip], digests: dict[Path, str]
) -> Iterator[tuple[Pair, float, float]]:
    """Yield the neighbours within each video, and the gap between them, or their overlap."""
    last: dict[str, int] = {}  # by video, the clip that reaches furthest so far
    for at in sorted(range(len(clips)), key=lambda at: clips[at].start or 0):
        video = digests[clips[at].file]
        before = last.setdefault(video, at)
        if before != at:
            yield (before, at), clips[before].end or inf, clips[at].start or 0
            last[video] = max(before, at, key=lambda x: clips[x].end or inf)


def _has_cut(file: Path, start: float, end: float) -> bool:
    looks = min(_MOST_LOOKS, 3 + ceil(_LOOKS_A_SECOND * (end - start)))
    stills = read_frames(file, looks, max(0, start - _ADJACENT / 2), end + _ADJACENT / 2)
    changes = (
        np.abs(y - x).max(axis=-1) for x, y in pairwise(_thumbnail(x.frames[0]) for x in stills)
    )
    return any(np.mean(change > _CUT_LEVELS) > _CUT_SHARE for change in changes)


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
