"""Pooling optical flow into four channels in each cell of a grid: left, right, up, down."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from motionlens.core.example import Box
from motionlens.core.modirect import CARDINALS
from motionlens.motion.directions import STEPS
from motionlens.video.flow import Field

WHOLE_FRAME: Box = (0, 0, 1, 1)

_FAINTEST = 0.005  # of the frame's side: motion well under this stays near 0
_WAYS = np.array([STEPS[name] for name in CARDINALS], np.float32)


def flow_channels(
    fields: Field, grid: Sequence[int], view: Box = WHOLE_FRAME
) -> NDArray[np.float32]:
    """Pool a clip's fields (T, H, W, 2) into (T, rows, columns, 4), on a grid over `view`.

    The clip's strongest motion comes near 1, however fast or large it is.
    """
    (rows, columns), (left, top, right, bottom) = grid, view
    down = _overlaps(top, bottom, rows, fields.shape[1])
    across = _overlaps(left, right, columns, fields.shape[2])
    cells = np.einsum("rh,thwv,cw->trcv", down, fields, across, optimize=True)
    sizes = np.linalg.norm(cells, axis=-1, keepdims=True)
    half_way = max(sizes.max() / 2, _FAINTEST)
    saturated = cells * sizes / (sizes**2 + half_way**2)
    return np.maximum(saturated @ _WAYS.T, 0, dtype=np.float32)


def _overlaps(start: float, end: float, cells: int, pixels: int) -> NDArray[np.float32]:
    """Return the share of each cell that each pixel takes up, as (cells, pixels)."""
    edges = np.linspace(start, end, cells + 1, dtype=np.float32)[:, None] * pixels
    lengths = np.diff(np.arange(pixels + 1, dtype=np.float32).clip(edges[:-1], edges[1:]))
    return np.asarray(lengths / lengths.sum(axis=1, keepdims=True))
