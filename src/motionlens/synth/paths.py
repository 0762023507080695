"""The shapes of the motions, in fractions of the frame, before they are placed in it."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from motionlens.core.modirect import WOBBLE
from motionlens.motion.directions import STEPS

Points = NDArray[np.float64]

_JITTER = WOBBLE / 4
_SLANT = 0.4  # the most that a slanted path strays, for each unit that it advances
_ARC = np.radians(300)  # short of a full turn, so that three sampled frames show the sense


def straight_path(
    rng: Generator, motion: str, direction: str, distance: float, frames: int
) -> Points:
    """Draw a path that covers `distance` along each axis that `direction` moves on."""
    step = np.array(STEPS[direction], dtype=np.float64)
    across = step[::-1] * (1, -1) / np.linalg.norm(step)
    progress = np.linspace(0, 1, frames)
    sideways = np.zeros(frames)
    if motion == "roundtrip":
        progress = np.minimum(progress, progress[::-1])
        progress /= progress.max()
    elif motion == "slanted" and 0 in step:  # real things seldom keep to an axis
        sideways = progress * distance * rng.uniform(-_SLANT, _SLANT)
    elif motion == "zigzag":
        sideways[1:-1] = WOBBLE * rng.choice([-1, 1]) * (-1) ** np.arange(frames - 2)
    elif motion == "perturbed_linear":
        sideways = rng.uniform(-_JITTER, _JITTER, frames)
        progress[1:-1] += rng.uniform(-0.25, 0.25, frames - 2) / (frames - 1)
    return np.outer(progress * distance, step) + np.outer(sideways, across)


def circular_path(rng: Generator, clockwise: bool, diameter: float, frames: int) -> Points:
    # With y downward, a growing angle turns clockwise.
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, _ARC if clockwise else -_ARC, frames)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1) * diameter / 2
