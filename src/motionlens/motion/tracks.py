"""A track is an object's box in each frame: x1, y1, x2, y2 as fractions of the frame."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from motionlens.core.example import Box

_EPSILON = 1e-8


def centres(track: ArrayLike) -> NDArray[np.float64]:
    boxes = np.asarray(track, dtype=np.float64)
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def fused(track: ArrayLike, steps: int) -> NDArray[np.float64]:
    """Average the known boxes of each run of frames that an encoder takes as one of `steps`."""
    boxes = np.ma.masked_invalid(np.asarray(track, dtype=np.float64))
    run = -(-len(boxes) // steps)
    means = (boxes[at : at + run].mean(axis=0) for at in range(0, len(boxes), run))
    return np.array([mean.filled(np.nan) for mean in means])


def motion_vectors(
    track: ArrayLike, frame_size: tuple[int, int]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return the unit vector from each frame to the next (Eq. 2), and which of the pairs move."""
    steps = np.diff(centres(track), axis=0) * frame_size  # pixels: equal units on both axes
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    return steps / (lengths + _EPSILON), lengths[:, 0] > _EPSILON


def is_box(corners: Sequence[float]) -> bool:
    """Whether corners enclose an area, and are fractions, at most a little out of the frame."""
    left, top, right, bottom = corners
    return min(right - left, bottom - top) > _EPSILON and all(abs(x - 0.5) <= 1 for x in corners)


def iou(one: Box | None, other: Box) -> float:
    """Compute the intersection over union. A missing or inside-out box overlaps nothing."""
    if one is None:
        return 0.0
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = sum((right - left) * (bottom - top) for left, top, right, bottom in (one, other))
    return min(1.0, width * height / (areas - width * height))


def temporal_iou(one: tuple[float, float], other: tuple[float, float]) -> float:
    overlap = min(one[1], other[1]) - max(one[0], other[0])
    return overlap / (max(one[1], other[1]) - min(one[0], other[0])) if overlap > 0 else 0.0
