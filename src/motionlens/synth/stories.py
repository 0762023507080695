"""Stories: objects that move, rest, approach, recede and turn back, as rows of STGR."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import TypeAdapter

from motionlens.core.example import Box, ClipSource
from motionlens.core.modirect import TEXTURES
from motionlens.motion.descriptors import COMPASS, STAT, Motion, describe_motion
from motionlens.motion.traces import Claim, Tag
from motionlens.motion.tracks import iou
from motionlens.settings.clips import Geometry
from motionlens.synth.questions import pick
from motionlens.synth.sampling import random_texture
from motionlens.synth.scene import FPS, Primitive, Texture, paint
from motionlens.synth.shapes import COLOURS, SHAPES
from motionlens.video.clip import Clip, sample_evenly

_USES = ("sft", "gspo", "validation", "test")
# Well inside the descriptor's bins, so that no label hangs on a pixel.
_RATES = ((0.05, 0.08), (0.15, 0.24), (0.36, 0.45))  # diagonals a second
_GROWTHS = ((0.62, 0.74), (1.0, 1.0), (1.35, 1.6))  # the last side over the first
_STILL = 0.2
_WORDS = {"N": "up", "S": "down", "E": "right", "W": "left"}  # so NE is "up and right"
_ATTEMPTS = 200


@dataclass(frozen=True)
class Actor:
    sprite: Primitive
    squares: tuple[tuple[int, int, int], ...]  # left, top and side in each frame, in pixels

    @property
    def name(self) -> str:
        return f"{self.sprite.colour} {self.sprite.shape}"

    def box(self, frame: int, size: int) -> Box:
        left, top, side = self.squares[frame]
        return left / size, top / size, (left + side) / size, (top + side) / size


@dataclass(frozen=True)
class Story:
    size: int
    background: Texture
    actors: tuple[Actor, ...]

    @property
    def frames(self) -> int:
        return len(self.actors[0].squares)

    @staticmethod
    def from_json(text: str) -> "Story":
        return _JSON.validate_json(text)

    def backwards(self) -> "Story":
        return replace(self, actors=tuple(Actor(x.sprite, x.squares[::-1]) for x in self.actors))

    def render(self, sampled: int) -> Clip:
        indices = sample_evenly(self.frames, sampled)
        frames = np.stack([np.asarray(self.background.draw(self.size))] * len(indices))
        for frame, index in zip(frames, indices, strict=True):
            for actor in self.actors:
                left, top, side = actor.squares[index]
                paint(frame, actor.sprite.draw((side, side)), left, top)
        return Clip(frames, tuple(x / FPS for x in indices))


_JSON = TypeAdapter(Story)


def story_row(
    number: int, use: str, clips: Geometry, objects: int = 1, turning: float = 0, seed: int = 0
) -> tuple[dict[str, Any], ClipSource]:
    """Draw a story as a row of STGR, whose trace follows the first actor over the shown frames.

    SFT sees each story both ways in turn: the two differ in motion alone, and share most frames.
    """
    draw, is_second = divmod(number + 1, 2) if use == "sft" else (number, 0)
    rng = np.random.default_rng((seed, _USES.index(use), draw, 1))
    story = _story(rng, clips, objects, turning)
    story = story.backwards() if is_second else story
    frames, size = sample_evenly(clips.frames, clips.shown), story.size
    actor = story.actors[0]
    track = {frame / FPS: actor.box(frame, size) for frame in frames}
    motion = describe_motion(list(track.values()), list(track), (size, size))
    assert motion
    legs = motion.legs or (motion,)
    reasoning = str(Claim(actor.name, (track[motion.start],), motion.start)) + "".join(
        f" {Claim(actor.name, (track[leg.end],), leg.end)}{Tag(actor.name, leg)}" for leg in legs
    )
    row = {
        "id": f"story-{use}-{number:06}",
        "task": "temporal-spatial free-form QA",
        "question": f"How does the {actor.name} move?",
        "answer": f"It {', then '.join(map(_in_words, legs))}.",
        "reasoning_process": reasoning,
        "image_size": [size, size],
        "key_frames": [{"idx": frame, "time": frame / FPS} for frame in frames],
        "key_items": {
            str(frame): {x.name: [x.box(frame, size)] for x in story.actors} for frame in frames
        },
    }
    locator, shown = _JSON.dump_json(story).decode(), clips.shown
    return row, ClipSource("story", locator, shown, tuple(range(shown)))


def _in_words(motion: Motion) -> str:
    if motion.direction == STAT:
        return "stays in place"
    return "moves " + " and ".join(_WORDS[letter] for letter in str(motion.direction))


def _story(rng: Generator, clips: Geometry, objects: int, turning: float) -> Story:
    """Draw actors that share no word of their names and never overlap. Omit one with no room."""
    count = rng.integers(1, objects, endpoint=True)
    looks = zip(rng.permutation(list(SHAPES)), rng.permutation(list(COLOURS)), strict=False)
    sprites = [Primitive(str(shape), str(colour)) for shape, colour in looks][:count]
    actors = [Actor(sprites[0], _path(rng, clips, turning))]  # once, so labels stay even
    for sprite in sprites[1:]:
        tries = (Actor(sprite, _path(rng, clips, turning)) for _ in range(_ATTEMPTS))
        if actor := next((x for x in tries if _apart([*actors, x], clips)), None):
            actors.append(actor)
    return Story(clips.size, random_texture(rng, pick(rng, list(TEXTURES))), tuple(actors))


def _apart(actors: list[Actor], clips: Geometry) -> bool:
    return not any(
        iou(one.box(frame, clips.size), other.box(frame, clips.size))
        for one, other in combinations(actors, 2)
        for frame in range(clips.frames)
    )


def _path(rng: Generator, clips: Geometry, turning: float) -> tuple[tuple[int, int, int], ...]:
    seconds = np.arange(clips.frames) / FPS
    rate = 0 if rng.random() < _STILL else rng.uniform(*pick(rng, _RATES))
    angle = np.radians(45 * rng.integers(len(COMPASS)) + rng.uniform(-12, 12))
    sides = np.linspace(1, rng.uniform(*pick(rng, _GROWTHS)), clips.frames)
    if rng.random() < turning and clips.shown > 2 and rate > _RATES[0][1]:  # at a shown frame
        turn = seconds[sample_evenly(clips.frames, clips.shown)[(clips.shown - 1) // 2]]
        seconds = turn - abs(seconds - turn)
    offsets = np.outer(rate * 2**0.5 * sides.mean() * seconds, [np.cos(angle), -np.sin(angle)])
    corners = offsets - sides[:, None] / 2
    corners -= corners.min(axis=0)
    # So far in sides of the first square. A long path takes a smaller one, and keeps its speed.
    reach = (corners + sides[:, None]).max(axis=0)
    unit = clips.size * min(rng.uniform(*clips.object_size) / sides.mean(), 0.98 / reach.max())
    corners = corners * unit + rng.uniform(0, clips.size - reach * unit)
    squares = np.column_stack([corners, np.maximum(2, sides * unit)]).astype(int)
    return tuple((left, top, side) for left, top, side in squares.tolist())
