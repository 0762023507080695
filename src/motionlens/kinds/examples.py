"""From a kind's declaration to Examples: balanced scenes, and the test that is made of them.

A scene has one clip for each class of its question, and they all have the same middle frame.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from motionlens.core.errors import InputError
from motionlens.core.example import ClipSource, Example
from motionlens.kinds import question_named
from motionlens.kinds.controls import CONTROLS, ONE_FRAME, middle_frame
from motionlens.kinds.declaration import Kind, Question, Wording
from motionlens.kinds.props import Props, Sprite
from motionlens.settings.clips import Geometry
from motionlens.synth.media import Stored
from motionlens.synth.questions import pick
from motionlens.synth.sampling import SPLITS, random_photo, random_texture
from motionlens.synth.scene import Cutout, Primitive
from motionlens.synth.shapes import COLOURS, SHAPES
from motionlens.synth.world import World

_DETAILED = ("noise", "blobs")  # textures on which a camera's motion shows
_MOST_ROTATIONS = 4
_CONTROL_SCENES = 2  # of each question


class Pictures(NamedTuple):
    photos: Sequence[Stored]
    cutouts: Sequence[Stored]


def scenes_of(
    question: Question, count: int, split: str, seed: int, size: int, pictures: Pictures | None
) -> Iterator[dict[str, World]]:
    """Draw each scene's worlds, by class. Without pictures, they are shapes on plain grounds."""
    for number in range(count):
        key = (
            seed,
            SPLITS.index(split),
            zlib.crc32(question.name.encode()),
            bool(pictures),
            number,
        )
        yield {x: question.draw(_props(question, key, size, pictures), x) for x in question.classes}


def examples_of(
    question: Question,
    worlds: Mapping[str, World],
    scene: str,
    wording: Wording,
    shown: int,
    take: int = 0,
) -> list[Example]:
    """Ask a scene's clips by letter, all in one of the wordings and one order of options."""
    rng = np.random.default_rng((zlib.crc32(scene.encode()), take))
    names = [_name(actor.sprite) for actor in next(iter(worlds.values())).actors]
    text = pick(rng, wording.questions).format(*names)
    options = [option.format(*names) for option in pick(rng, wording.vocabularies)]
    order, shown = rng.permutation(len(options)).tolist(), max(shown, question.fewest_frames)
    examples, drawn = [], list[World]()
    for (name, world), answer in zip(worlds.items(), options, strict=True):
        step = -1 if world.reversed() in drawn else 1  # it then shares its frames' features
        drawn.append(world if step == 1 else world.reversed())
        source = ClipSource("world", drawn[-1].to_json(), shown, tuple(range(shown))[::step])
        classes = "|".join([question.name, *(question.classes[at] for at in order)])
        shuffled = tuple(options[at] for at in order)
        examples.append(
            Example(
                scene,
                f"{scene}-{name}",
                source,
                question.name,
                text,
                answer,
                shuffled,
                lettered=True,
                key=classes,
            )
        )
    return examples


def meaning_of(example: Example) -> tuple[Question, list[str]]:
    """Return an example's question, and the class that each of its options names."""
    name, *classes = example.key.split("|")
    return question_named(name), classes[example.rotation :] + classes[: example.rotation]


def class_of(example: Example) -> str:
    """Return the class that an example's answer names."""
    return meaning_of(example)[1][example.options.index(example.answer)]


def benchmark(
    kind: Kind, clips: int, split: str, seed: int, geometry: Geometry, pictures: Pictures | None
) -> list[Example]:
    """Ask about at least `clips` clips of a kind, and about the controls of its first scenes."""
    examples = []
    for question in kind.questions:
        count = count_scenes(kind, question, clips)
        examples += question_test(question, count, split, seed, geometry, pictures, _CONTROL_SCENES)
    return examples


def question_test(
    question: Question,
    scenes: int,
    split: str,
    seed: int,
    geometry: Geometry,
    pictures: Pictures | None,
    control_scenes: int = 0,
) -> list[Example]:
    """Ask one question about every clip of some scenes, in a few rotations of its options."""
    examples, ground = [], "photos" if pictures else "plain"
    drawn = scenes_of(question, scenes, split, seed, geometry.size, pictures)
    for number, worlds in enumerate(drawn, start=1):
        scene = f"{question.name}-{ground}-{split}-{seed}-{number}"
        asked = examples_of(question, worlds, scene, getattr(question, split), geometry.shown)
        if number <= control_scenes:
            asked += [control for example in asked for control in _controls(example)]
        examples += [rotated for example in asked for rotated in spread_rotations(example)]
    return examples


def count_scenes(kind: Kind, question: Question, clips: int) -> int:
    """Share the clips out among a kind's questions. Each gets the two scenes of an interval."""
    return max(2, ceil(clips / len(kind.questions) / len(question.classes)))


def _controls(example: Example) -> Iterator[Example]:
    def changed(task: str, source: ClipSource, answer: str) -> Example:
        clip = f"{example.clip}-{task}"
        return replace(example, clip=clip, source=source, task=task, answer=answer)

    yield changed(ONE_FRAME, middle_frame(example.source), example.answer)
    (question, classes), truth = meaning_of(example), class_of(example)
    for task, control in CONTROLS.items():
        if (name := control.answer(question, truth)) != truth:
            answer = example.options[classes.index(name)]
            yield changed(task, control.change(example.source), answer)


def spread_rotations(example: Example) -> list[Example]:
    """Spread a few rotations. With every class in a scene, a favourite letter gains nothing."""
    return example.rotations()[:: ceil(len(example.options) / _MOST_ROTATIONS)]


def _props(question: Question, key: Sequence[int], size: int, pictures: Pictures | None) -> Props:
    rng = np.random.default_rng(key)
    if pictures:
        return Props(rng, size, random_photo(rng, pictures.photos), _cutouts(rng, pictures.cutouts))
    ground = random_texture(rng, pick(rng, _DETAILED) if question.needs_detail else "solid")
    shapes = [shape for shape in SHAPES if shape != "circle"]  # whose spin would not show
    looks = zip(
        rng.permutation(shapes).tolist(), rng.permutation(list(COLOURS)).tolist(), strict=False
    )
    return Props(rng, size, ground, [(Primitive(*look), 1.0) for look in looks][:3])


def _cutouts(rng: Generator, cutouts: Sequence[Stored]) -> list[Sprite]:
    chosen: list[Stored] = []
    for cutout in (cutouts[at] for at in rng.permutation(len(cutouts))):
        if not any(set(cutout.name.split()) & set(other.name.split()) for other in chosen):
            chosen.append(cutout)
        if len(chosen) == 3:
            return [(Cutout(x.file, x.name), x.width / x.height) for x in chosen]
    raise InputError("the cut-outs must show three things whose names share no word")


def _name(sprite: Primitive | Cutout) -> str:
    return sprite.category if isinstance(sprite, Cutout) else f"{sprite.colour} {sprite.shape}"
