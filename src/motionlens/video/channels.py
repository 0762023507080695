"""Pooling optical flow into channels in each cell of a grid: four directions, and any details."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from motionlens.core.example import Box
from motionlens.core.modirect import CARDINALS
from motionlens.motion.directions import STEPS
from motionlens.video import flow_details as of
from motionlens.video.flow import Field
from motionlens.video.steps import ramp

WHOLE_FRAME: Box = (0, 0, 1, 1)

_EVERYWHERE = 0.25  # the camera's channels are in every cell, so each has a part
_FAINTEST = 0.005  # of the frame's side: motion well under this stays near 0
_NOISE = 0.001, 0.004  # and a clip whose strongest motion is as faint as this has no direction
_WAYS = np.array([STEPS[name] for name in CARDINALS], np.float32)


def flow_channels(
    fields: Field, grid: Sequence[int], view: Box = WHOLE_FRAME
) -> NDArray[np.float32]:
    """Pool a clip's fields into (T, rows, columns, channels), on a grid over `view`.

    The clip's strongest motion comes near 1, however fast or large it is, unless it is as faint as
    noise. Plain fields give the first four of CHANNELS, and detailed ones all.
    """
    (rows, columns), (left, top, right, bottom) = grid, view
    down = _overlaps(top, bottom, rows, fields.shape[1])
    across = _overlaps(left, right, columns, fields.shape[2])
    cells = np.einsum("rh,thwv,cw->trcv", down, fields, across, optimize=True)
    strongest = np.linalg.norm(cells[..., :2], axis=-1).max()
    ways = np.maximum(_saturated(cells[..., :2], strongest / 2) @ _WAYS.T, 0, dtype=np.float32)
    ways *= ramp(strongest, *_NOISE)
    if cells.shape[-1] == 2:
        return ways
    diagonals = [2**0.5 * np.minimum(ways[..., x], ways[..., y]) for x in (2, 3) for y in (0, 1)]

    def detail(component: int, share: float) -> NDArray[np.float32]:
        return _saturated(
            cells[..., component, None], share * max(strongest, np.abs(cells[..., 2:]).max())
        )[..., 0]

    signed = [detail(of.GROWTH, 0.4), detail(of.TURN, 0.25), detail(of.ACCELERATION, 0.12)]
    camera = _EVERYWHERE * _saturated(cells[..., of.PAN :], strongest / 2)
    signed += [-camera[..., 0], -camera[..., 1], camera[..., 2]]
    pairs = [np.maximum(sign * values, 0) for values in signed for sign in (1, -1)]
    ranks = [detail(of.FASTER, 0.4), detail(of.SLOWER, 0.4)]
    return np.concatenate([ways, np.stack([*diagonals, *pairs, *ranks], -1)], -1, dtype=np.float32)


def _saturated(vectors: Field, half_way: float) -> Field:
    """Shrink vectors much shorter than `half_way` towards 0, and longer ones to length 1."""
    sizes = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors * sizes / (sizes**2 + max(half_way, _FAINTEST) ** 2))


def _overlaps(start: float, end: float, cells: int, pixels: int) -> NDArray[np.float32]:
    """Return the share of each cell that each pixel takes up, as (cells, pixels)."""
    edges = np.linspace(start, end, cells + 1, dtype=np.float32)[:, None] * pixels
    lengths = np.diff(np.arange(pixels + 1, dtype=np.float32).clip(edges[:-1], edges[1:]))
    return np.asarray(lengths / lengths.sum(axis=1, keepdims=True))
