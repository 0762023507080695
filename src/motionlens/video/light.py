"""Undoing a change of the light between two frames: flicker, a flash, or a camera's exposure."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.video.timeline import Pixels

Floats = NDArray[np.float32]

_SAMPLES = 24  # pixels a side that are compared
_STEADY, _SHARE = 1.0, 0.3  # the light is steady unless this share changes by more levels
_EXPLAINED = 0.7  # of the change, which may be left once the light is undone
_CLIPPED = 250
_FLAT = 25.0  # a variance: with much less, a picture cannot tell a gain from an offset
_ROUNDS = 3


class Light(NamedTuple):
    """A gain and an offset for each colour, which turn the darker frame into the brighter."""

    gain: Floats
    offset: Floats
    brightens: bool  # whether the later frame is the brighter

    def undone(self, before: Pixels, after: Pixels) -> tuple[Pixels, Pixels]:
        """Brighten the darker frame, so that the same highlights are clipped in both."""
        matrix = np.column_stack([np.diag(self.gain), self.offset])
        lit = np.asarray(cv2.transform(before if self.brightens else after, matrix))
        return (lit, after) if self.brightens else (before, lit)


def change_of_light(before: Pixels, after: Pixels) -> Light | None:
    """Fit the change of light between two aligned frames. Return None if it explains little."""
    rows, columns = (max(1, side // _SAMPLES) for side in before.shape[:2])
    dark, bright = (x[::rows, ::columns].reshape(-1, 3).astype(np.float32) for x in (before, after))
    if (change := _typical(bright - dark)) <= _STEADY:
        return None
    if not (brightens := bool(np.median((bright - dark).sum(axis=1)) >= 0)):
        dark, bright = bright, dark
    gain, offset = _fit(dark, bright)
    left = _typical(bright - (gain * dark + offset).clip(0, 255))
    is_light = left < _EXPLAINED * change and gain.min() > 0.5
    return Light(gain, offset, brightens) if is_light else None


def _typical(differences: Floats) -> float:
    sizes = np.abs(differences).ravel()
    rank = int((1 - _SHARE) * len(sizes))
    return float(np.partition(sizes, rank)[rank])


def _fit(dark: Floats, bright: Floats) -> tuple[Floats, Floats]:
    """Fit a line to each colour by reweighted least squares, so that moving things count little."""
    ratio = np.median((bright + 1) / (dark + 1), axis=0)
    gain, offset = ratio, np.zeros(3, np.float32)
    usable = (bright < _CLIPPED) + np.float32(1e-6)
    for _ in range(_ROUNDS):
        errors = bright - gain * dark - offset
        weights = usable / (1 + (errors / (_typical(errors * usable) + 1)) ** 2) ** 2
        weights /= weights.sum(axis=0)
        x, y = ((weights * values).sum(axis=0) for values in (dark, bright))
        spread = weights * (dark - x)
        covariance, variance = ((spread * v).sum(axis=0) for v in (bright - y, dark - x))
        gain = (covariance + _FLAT * ratio) / (variance + _FLAT)
        offset = y - gain * x
    return gain, offset
