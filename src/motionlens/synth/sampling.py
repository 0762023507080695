"""Drawing the parts of a scene at random."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from motionlens.core.modirect import WOBBLE
from motionlens.settings.clips import Geometry, Split
from motionlens.synth.media import Stored
from motionlens.synth.paths import circular_path, straight_path
from motionlens.synth.questions import pick
from motionlens.synth.scene import Cutout, Photo, Primitive, Scene, Texture
from motionlens.synth.shapes import COLOURS, SHAPES

SPLITS: tuple[str, ...] = ("train", *get_args(Split))


def split_of(scene: Scene) -> str:
    """Assign a scene to a split by its end points, so no test trajectory is ever trained on."""
    return SPLITS[(sum(scene.path[0]) + sum(scene.path[-1])) % len(SPLITS)]


def random_primitive(rng: Generator) -> Primitive:
    return Primitive(pick(rng, list(SHAPES)), pick(rng, list(COLOURS)))


def random_texture(rng: Generator, name: str) -> Texture:
    return Texture(name, int(rng.integers(2**31)))


def random_scene(
    rng: Generator,
    geometry: Geometry,
    split: str,
    background: Texture | Photo,
    sprite: Primitive | Cutout,
    motion: str,
    direction: str | None,
    sprite_size: tuple[int, int] = (1, 1),
) -> Scene:
    """Size the sprite and place its path uniformly among the places where it stays in view."""
    size, frames = geometry.size, geometry.frames
    clockwise = bool(rng.integers(2)) if motion == "circular" else None
    while True:  # a third of the draws fall in the wanted split
        side = int(rng.uniform(*geometry.object_size) * size)
        width, height = (max(1, round(side * part / max(sprite_size))) for part in sprite_size)
        distance = rng.uniform(geometry.min_displacement, 1 - side / size - 2 * WOBBLE)
        if direction is not None:
            shape = straight_path(rng, motion, direction, distance, frames)
        elif clockwise is not None:
            shape = circular_path(rng, clockwise, distance, frames)
        else:
            shape = np.zeros((frames, 2))
        path = np.round((shape - shape.min(axis=0)) * size).astype(int)
        path += rng.integers(size - path.max(axis=0) - (width, height), endpoint=True)
        scene = Scene(
            size, background, sprite, (width, height), _pixels(path), motion, direction, clockwise
        )
        if split_of(scene) == split:
            return scene


def random_rectangle(
    rng: Generator, geometry: Geometry, split: str, background: Texture, sprite: Primitive
) -> list[Scene]:
    """Move one sprite along each side of a rectangle: two sides rightward, two downward.

    With their reversals, each corner starts two clips and ends two, on both axes. Neither the
    looks nor one frame then settles the answer, and the displacement has to be learned.
    """
    size = geometry.size
    while True:  # a few of the draws have all four sides in the wanted split
        side = int(rng.uniform(*geometry.object_size) * size)
        spans = np.ceil(rng.uniform(geometry.min_displacement * size, size - side, 2)).astype(int)
        left, top = rng.integers(size - side - spans, endpoint=True).tolist()
        right, bottom = (spans + np.array([left, top])).tolist()
        sides = [
            ("right", (left, top), (right, top)),
            ("right", (left, bottom), (right, bottom)),
            ("down", (left, top), (left, bottom)),
            ("down", (right, top), (right, bottom)),
        ]
        paths = [np.linspace(start, end, geometry.frames).round() for _, start, end in sides]
        scenes = [
            Scene(size, background, sprite, (side, side), _pixels(path), "linear", direction, None)
            for path, (direction, _, _) in zip(paths, sides, strict=True)
        ]
        if all(split_of(scene) == split for scene in scenes):
            return scenes


def _pixels(path: NDArray[np.number]) -> tuple[tuple[int, int], ...]:
    return tuple((int(x), int(y)) for x, y in path.tolist())


def random_photo(rng: Generator, photos: Sequence[Stored]) -> Photo:
    photo = pick(rng, photos)
    side = max(1, int(min(photo.width, photo.height) * rng.uniform(0.7, 1)))
    left, top = rng.integers((photo.width - side, photo.height - side), endpoint=True).tolist()
    return Photo(photo.file, (left, top, left + side, top + side))
