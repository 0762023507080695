"""Scene: a small description of one object on one background, rendered on demand."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from pydantic import TypeAdapter

from motionlens.core.example import Box
from motionlens.motion.directions import opposite
from motionlens.synth.shapes import draw_shape
from motionlens.synth.textures import draw_texture
from motionlens.video.clip import Clip, sample_evenly

FPS = 2


@dataclass(frozen=True)
class Texture:
    name: str
    seed: int

    def draw(self, size: int) -> Image.Image:
        return draw_texture(self.name, self.seed, size)


@dataclass(frozen=True)
class Photo:
    file: str
    crop: tuple[int, int, int, int]

    def draw(self, size: int) -> Image.Image:
        with Image.open(self.file) as photo:
            return photo.resize((size, size), Image.Resampling.LANCZOS, box=self.crop)


@dataclass(frozen=True)
class Primitive:
    shape: str
    colour: str

    def draw(self, extent: tuple[int, int]) -> Image.Image:
        return draw_shape(self.shape, self.colour, extent[0])


@dataclass(frozen=True)
class Cutout:
    file: str
    category: str

    def draw(self, extent: tuple[int, int]) -> Image.Image:
        with Image.open(self.file) as cutout:
            return cutout.resize(extent, Image.Resampling.LANCZOS)


@dataclass(frozen=True)
class Scene:
    size: int  # the frame's side, in pixels
    background: Texture | Photo
    sprite: Primitive | Cutout
    extent: tuple[int, int]  # the sprite's width and height, in pixels
    path: tuple[tuple[int, int], ...]  # its top-left pixel in each frame, so tracks are exact
    motion: str
    direction: str | None  # of the outward leg for a round trip; None if circular or static
    clockwise: bool | None  # None unless circular

    @property
    def frames(self) -> int:
        return len(self.path)

    def to_json(self) -> str:
        return _JSON.dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> "Scene":
        return _JSON.validate_json(text)

    def reversed(self) -> "Scene":
        """Play the scene backwards. A round trip still sets out the same way."""
        turns = self.direction is not None and self.motion != "roundtrip"
        return replace(
            self,
            path=self.path[::-1],
            direction=opposite(str(self.direction)) if turns else self.direction,
            clockwise=None if self.clockwise is None else not self.clockwise,
        )

    def track(self, sampled: int) -> tuple[Box, ...]:
        (width, height), size = self.extent, self.size
        corners = (self.path[index] for index in sample_evenly(len(self.path), sampled))
        return tuple(
            (x / size, y / size, (x + width) / size, (y + height) / size) for x, y in corners
        )

    def render(self, sampled: int) -> Clip:
        indices = sample_evenly(len(self.path), sampled)
        background, sprite = self.background.draw(self.size), self.sprite.draw(self.extent)
        frames = np.stack([np.asarray(background)] * len(indices))
        for frame, index in zip(frames, indices, strict=True):
            paint(frame, sprite, *self.path[index])
        return Clip(frames, tuple(index / FPS for index in indices))


_JSON = TypeAdapter(Scene)


def paint(frame: np.ndarray, sprite: Image.Image, left: int, top: int) -> None:
    """Paste a sprite in place, on a patch only: whole frames are slow to pass to Pillow."""
    under = frame[top : top + sprite.height, left : left + sprite.width]
    patch = Image.fromarray(under)
    patch.paste(sprite, mask=sprite)
    under[:] = patch
