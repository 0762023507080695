"""MoDirect-SynBench: the benchmark's four domains (appendix B.1.2), and the controls on P-Syn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from motionlens.core.example import Example
from motionlens.core.modirect import DOMAINS
from motionlens.core.stages import MakeSynBench
from motionlens.synth.media import Stored, read_pictures
from motionlens.synth.questions import pick
from motionlens.synth.sampling import SPLITS, random_primitive, random_scene, random_texture
from motionlens.synth.scene import Cutout, Photo, Scene
from motionlens.synth.shots import Shot

# A scene and its reversal cover an axis, so any even number of scenes is balanced.
_DIRECTIONS = ("right", "down", "left", "up")


def synbench(stage: MakeSynBench) -> list[Example]:
    """Each scene forward and reversed, asked in every rotation of its options."""
    examples = []
    for shot, seed in _shots(stage.name, stage):
        for clip in shot, shot.reversed():
            tasks = ["direction_mcq4"]
            if stage.name == "P-Syn":  # a clip and its reversal have one colour, so ask it once
                tasks += [
                    "direction_word",
                    *([] if clip.backwards else ["colour_mcq", "colour_word"]),
                ]
            for slot, task in enumerate(tasks, start=1):
                examples += clip.ask(task, (*seed, slot)).rotations()
    return examples


def order_controls(stage: MakeSynBench) -> list[Example]:
    """P-Syn's first clips again, with the order of their frames withheld or scrambled."""
    examples = []
    for index, (shot, seed) in enumerate(_shots("P-Syn", stage)):
        rng = np.random.default_rng((*seed, 0, 1))
        shuffle = shuffle_of(rng, shot.shown, backwards=index % 4 >= 2)  # half of each axis
        for clip in shot, shot.reversed():
            example = clip.ask("direction_mcq4", (*seed, 1))
            examples += reordered(example, "one_frame", [0]).rotations()
            examples += reordered(example, "shuffled_frames", shuffle).rotations()
    return examples


def shuffle_of(rng: Generator, frames: int, backwards: bool) -> list[int]:
    """If half end up mostly `backwards`, what order is left helps as often as it misleads."""
    shuffle = rng.permutation(frames).tolist()
    return shuffle if (shuffle[0] > shuffle[-1]) == backwards else shuffle[::-1]


def reordered(example: Example, control: str, picks: Sequence[int]) -> Example:
    source = replace(example.source, order=tuple(example.source.order[index] for index in picks))
    track = example.track and tuple(example.track[index] for index in picks)
    clip = f"{example.clip}-{control}"
    return replace(example, clip=clip, task=control, source=source, track=track)


def _shots(domain: str, stage: MakeSynBench) -> Iterator[tuple[Shot, tuple[int, ...]]]:
    photos = read_pictures(stage.photos) if stage.photos else []
    cutouts = read_pictures(stage.cutouts) if stage.cutouts else []
    for index in range(stage.scenes):
        seed = (stage.seed, SPLITS.index(stage.split), DOMAINS.index(domain), index + 1)
        rng = np.random.default_rng(seed)
        is_real = domain.endswith("Real")  # "Syn" is a uniform colour (section 1)
        background = _photo(rng, photos) if is_real else random_texture(rng, "solid")
        place = (rng, stage.clips, stage.split, background)
        motion = ("linear", _DIRECTIONS[index % len(_DIRECTIONS)])
        scene: Scene
        if domain.startswith("C"):
            cutout = pick(rng, cutouts)
            sprite = Cutout(cutout.file, cutout.name)
            scene = random_scene(*place, sprite, *motion, (cutout.width, cutout.height))
        else:
            scene = random_scene(*place, random_primitive(rng), *motion)
        name = f"{domain}-{stage.split}-{index + 1:05}"
        yield Shot(name, name, scene, stage.clips.shown), seed


def _photo(rng: Generator, photos: Sequence[Stored]) -> Photo:
    photo = pick(rng, photos)
    side = max(1, int(min(photo.width, photo.height) * rng.uniform(0.7, 1)))
    left, top = rng.integers((photo.width - side, photo.height - side), endpoint=True).tolist()
    return Photo(photo.file, (left, top, left + side, top + side))
