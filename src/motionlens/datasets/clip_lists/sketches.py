"""Recognising footage that was trimmed, split or encoded again, by a sketch of its frames.

A sketch has a few numbers for each of some frames. Their distances are those between the frames'
thumbnails, and no picture can be made of them, so a repaired model may carry them.
"""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.core.example import Box
from motionlens.video.reading import read_frames

_SIDE = 16  # of a thumbnail, in pixels
_FRAMES, _NUMBERS = 32, 32
_ALIKE = 0.35  # of the change within a clip: frames that are nearer show the same moment
# Sketches are stored, and this generator's stream never changes.
_PROJECTION = np.random.RandomState(0).standard_normal((3 * _SIDE**2, _NUMBERS)) / 255

Floats = NDArray[np.float32]


def thumbnail(frame: NDArray[np.uint8]) -> Floats:
    small = cv2.resize(np.ascontiguousarray(frame), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return small.astype(np.float32)


def sketch_of(path: str, start: float | None, end: float | None, crop: Box | None) -> str:
    stills = (x.cropped(crop) if crop else x for x in read_frames(path, _FRAMES, start, end))
    numbers = np.array([thumbnail(still.frames[0]).ravel() for still in stills]) @ _PROJECTION
    return base64.b64encode(numbers.astype("<f2").tobytes()).decode()


def overlapping(sketches: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of clips that overlap, or of which one continues the other.

    A first and a last frame must both be in the other clip: unrelated clips may share an empty
    scene at their starts, or at their ends.
    """
    from sklearn.neighbors import NearestNeighbors  # it takes a second to import

    numbers = [np.frombuffer(base64.b64decode(x), "<f2") for x in sketches]
    clips = np.array(numbers, np.float32).reshape(len(sketches), _FRAMES, _NUMBERS)
    reach = _ALIKE * np.linalg.norm(clips[:, -1] - clips[:, 0], axis=1)
    nearest = NearestNeighbors(n_neighbors=2 * _FRAMES).fit(clips.reshape(-1, _NUMBERS))
    shared = defaultdict(set)
    for end in 0, -1:
        distances, frames = nearest.kneighbors(clips[:, end])
        others = frames // _FRAMES
        for one, at in np.argwhere(distances < np.minimum(reach[:, None], reach[others])):
            shared[min(one, others[one, at]), max(one, others[one, at])].add(end)
    return (pair for pair, ends in shared.items() if len(ends) == 2)
