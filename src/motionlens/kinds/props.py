"""What a scene is drawn with: a ground, objects, random numbers, and ways to move them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from motionlens.motion.directions import STEPS
from motionlens.synth.scene import Cutout, Photo, Primitive, Texture
from motionlens.synth.world import FRAMES, TIMES, Actor, Pose, View, World

Sprite = tuple[Primitive | Cutout, float]  # with its width over its height

_EDGE = 0.02  # of the frame, which an object keeps clear of


@dataclass(frozen=True)
class Props:
    rng: Generator
    size: int
    ground: Texture | Photo
    sprites: Sequence[Sprite]  # three, whose names share no word

    def actor(self, number: int, centre: ArrayLike, side: ArrayLike, angle: ArrayLike = 0) -> Actor:
        """Give a sprite its centre (x, y), side and angle: one for all frames, or one for each."""
        x, y = np.broadcast_to(centre, (FRAMES, 2)).T
        columns = np.stack(np.broadcast_arrays(x, y, side, angle), axis=1).round(5) + 0.0
        return Actor(*self.sprites[number], tuple(map(Pose._make, columns.tolist())))

    def world(self, *actors: Actor, views: Iterable[View] = (View(),) * FRAMES) -> World:
        return World(self.size, self.ground, actors, tuple(views))

    def place(self, reach: float) -> np.ndarray:
        """Draw a centre from which anything within `reach` is in the frame."""
        return self.rng.uniform(reach + _EDGE, 1 - reach - _EDGE, 2)

    def places_apart(self, count: int, reach: float) -> np.ndarray:
        """Draw centres in different quarters of the frame, so that the objects seldom touch."""
        quarters = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])[self.rng.permutation(4)[:count]]
        inset = self.rng.uniform(reach + _EDGE, max(0.27, reach + _EDGE), (count, 2))
        return np.where(quarters, 1 - inset, inset)


def heading(direction: str, slant: float = 0) -> np.ndarray:
    """Return a direction's unit vector, turned by `slant` degrees. Standing still has length 0."""
    x, y = STEPS.get(direction, (0, 0))
    turned = complex(x, y) * np.exp(1j * np.radians(slant)) / (np.hypot(x, y) or 1)
    return np.array([turned.real, turned.imag])


def line(centre: ArrayLike, step: ArrayLike, times: np.ndarray = TIMES) -> np.ndarray:
    """Pass through `centre` in the middle frame, and go `step` further by the last."""
    return np.asarray(np.add(centre, np.outer(times, np.asarray(step))))
