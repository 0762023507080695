"""Clip: frames as a model is shown them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image


@dataclass(frozen=True)
class Clip:
    frames: NDArray[np.uint8]  # (T, H, W, 3)
    times: tuple[float, ...]  # seconds

    @property
    def frame_size(self) -> tuple[int, int]:
        return self.frames.shape[2], self.frames.shape[1]

    def reordered(self, order: Sequence[int]) -> "Clip":
        """Show the frames in `order`. The times stay put, or they would give the order away."""
        return Clip(self.frames[list(order)], self.times[: len(order)])

    def cropped(self, box: Sequence[float]) -> "Clip":
        left, top, right, bottom = np.round(np.multiply(box, self.frame_size * 2)).astype(int)
        return Clip(self.frames[:, top:bottom, left:right], self.times)

    def shrunk(self, pixels: int) -> "Clip":
        """Scale the frames down to at most `pixels` each, in the same proportions."""
        factor = (pixels / np.prod(self.frame_size)) ** 0.5
        if factor >= 1:
            return self
        width, height = (max(1, int(side * factor)) for side in self.frame_size)
        frames = [Image.fromarray(frame).resize((width, height)) for frame in self.frames]
        return Clip(np.array(frames), self.times)


def sample_evenly(available: int, wanted: int) -> list[int]:
    """Pick frame indices from the first to the last, with repeats if there are too few."""
    return [round(index) for index in np.linspace(0, available - 1, wanted)]
