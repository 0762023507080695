"""Finding the picture between the plain bars of a letterbox or a pillarbox."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.video.timeline import Pixels

Window = tuple[slice, slice]  # rows and columns

_PLAIN = 10  # levels by which a bar may differ from the frame's corners
_SOFT = 2  # pixels over which shrinking and compression smear a bar's edge
_WRITTEN_ON = 0.6  # of a bar's row, which a subtitle or a logo may cover
_STRAIGHT = 0.4  # of the picture's first row, which must stand out from the bar
_SMALLEST = 0.15  # of the frame, for a picture


def picture_in(frames: Sequence[Pixels]) -> Window:
    """Return the part of some frames that lies between bars, or else the whole frame."""
    marked = np.array([_unlike_corners(frame) for frame in frames])
    _, height, width = marked.shape
    rows, columns = _between_bars(marked), _between_bars(marked.swapaxes(1, 2))
    inside = marked[:, rows, columns]
    if inside[0].size >= _SMALLEST * height * width:
        # A large object on a plain ground has straight edges too, but it does not fill the window.
        sides = inside[:, 0], inside[:, -1], inside[:, :, 0], inside[:, :, -1]
        if all(side.any(axis=1).mean() > 0.5 for side in sides):
            return rows, columns
    return slice(0, height), slice(0, width)


def _unlike_corners(frame: Pixels) -> NDArray[np.bool_]:
    colour = np.sort(frame[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)[1].astype(float)
    return np.asarray(cv2.inRange(frame, colour - _PLAIN, colour + _PLAIN) == 0)


def _between_bars(marked: NDArray[np.bool_]) -> slice:
    """Find the rows between a top and a bottom bar. `marked` is where a frame is not plain."""
    used = marked.any(axis=(0, 1))
    shares = marked.sum(axis=2) / max(1, used.sum())  # (frames, rows)
    return slice(_thickness(shares), shares.shape[1] - _thickness(shares[:, ::-1]))


def _thickness(shares: NDArray[np.float64]) -> int:
    """Count the rows up to the last sharp edge that a plain row has in every frame."""
    usual, most = np.sort(shares, axis=0)[len(shares) // 2], shares.max(axis=0)
    rows = np.arange(len(usual) // 2 - _SOFT)
    is_bar = np.maximum.accumulate(usual)[rows] < _WRITTEN_ON
    is_edge = is_bar & (most[rows] < 0.1) & (usual[rows + _SOFT] > _STRAIGHT)
    return int(rows[is_edge][-1]) + _SOFT + 1 if is_edge.any() else 0
