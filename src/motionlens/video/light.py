"""Undoing a change of the light between two frames: flicker, a flash, or a camera's exposure."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.video.timeline import Pixels

_SAMPLES = 24  # pixels a side that are compared
_STEADY, _SHARE = 1.0, 0.3  # the light is steady unless this share changes by more levels
_EXPLAINED = 0.7  # of the change, which may be left once the light is undone
_FLATTEST = 0.8  # of the brighter frame's contrast, which the other must reach
_CLIPPED = 250
_ONE_SIDED = 0.2  # by which the pixels that brighten must outnumber the others, or the reverse
_CUBIC = np.polynomial.legendre.legvander(np.linspace(-1, 1, 256), 3)
_RIDGE = np.diag([1e-5, 1e-3, 1e-3, 1e-3])  # a plain picture shows only a point of the curve
_SMOOTH = 9  # pixels
_ROUNDS = 4


class Light(NamedTuple):
    """A tone curve for each colour, which turns the darker of two frames into the brighter."""

    curves: Pixels  # (256, 1, 3)
    brightens: bool  # whether the later frame is the brighter


def undone(light: Light | None, before: Pixels, after: Pixels) -> tuple[Pixels, Pixels]:
    """Brighten the darker frame, if any, so that the same highlights are clipped in both."""
    if light is None:
        return before, after
    lit = np.asarray(cv2.LUT(before if light.brightens else after, light.curves), np.uint8)
    return (lit, after) if light.brightens else (before, lit)


def change_of_light(before: Pixels, after: Pixels) -> Light | None:
    """Fit the change of light between two aligned frames. Return None if it explains little."""
    rows, columns = (max(1, side // _SAMPLES) for side in before.shape[:2])
    dark, bright = (x[::rows, ::columns].reshape(-1, 3).T.astype(int) for x in (before, after))
    if (change := _typical(bright - dark)) <= _STEADY:
        return None
    signs, levels = np.sign(bright - dark), dark - dark.mean(axis=1, keepdims=True)
    # Noise and motion change pixels both ways. Light moves all one way, or alters the contrast.
    brighter, starker = signs.mean(axis=1), (signs * np.sign(levels)).mean()
    if max(np.abs(brighter).max(), abs(starker) / 3) < _ONE_SIDED:
        return None
    if not (brightens := bool(brighter.sum() >= 0)):
        dark, bright = bright, dark
    curves = _fit(dark, bright).round().clip(0, 255)
    lit = np.take_along_axis(curves, dark, axis=1)
    # A flat curve fits unrelated pictures best, and would wipe out what moves.
    if _typical(bright - lit) >= _EXPLAINED * change or lit.std() < _FLATTEST * bright.std():
        return None
    return Light(np.ascontiguousarray(curves.T[:, None], np.uint8), brightens)


def lit_like(frame: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Give a grey frame the light of another, by a gain that varies smoothly over it."""
    gain = cv2.medianBlur(cv2.divide(other, frame, scale=128), _SMOOTH)
    return np.asarray(cv2.multiply(frame, gain, scale=1 / 128), np.uint8)


def _typical(differences: NDArray[Any]) -> float:
    sizes = np.abs(differences).ravel()
    rank = int((1 - _SHARE) * len(sizes))
    return float(np.partition(sizes, rank)[rank])


def _fit(dark: NDArray[np.int_], bright: NDArray[np.int_]) -> NDArray[np.float64]:
    """Fit a curve (256,) to each colour's samples, by a gain and a small cubic beside it.

    The least squares are reweighted, so that moving things count little.
    """
    gain = np.sort((bright + 1) / (dark + 1))[:, dark.shape[1] // 2, None]
    errors = wanted = bright - gain * dark
    terms, usable = _CUBIC[dark], (bright < _CLIPPED) + 1e-6
    for _ in range(_ROUNDS):
        weights = usable / (1 + (errors / (2 * _typical(errors * usable) + 1)) ** 2) ** 2
        weighted = (terms * (weights / weights.sum(axis=1, keepdims=True))[..., None]).mT
        cubic = np.linalg.solve(weighted @ terms + _RIDGE, weighted @ wanted[..., None])
        errors = wanted - (terms @ cubic)[..., 0]
    curves = gain * np.arange(256) + (_CUBIC @ cubic)[..., 0]
    return np.maximum.accumulate(curves, axis=1)
