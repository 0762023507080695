"""MoDirect-SynBench: the benchmark's four domains (appendix B.1.2), and the controls on P-Syn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from motionlens.core.example import Example
from motionlens.core.modirect import DOMAINS
from motionlens.settings.clips import Geometry, Split
from motionlens.synth.media import Stored
from motionlens.synth.questions import pick
from motionlens.synth.sampling import (
    SPLITS,
    random_photo,
    random_primitive,
    random_scene,
    random_texture,
)
from motionlens.synth.scene import Cutout
from motionlens.synth.shots import ShownScene

# A scene and its reversal cover an axis, so any even number of scenes is balanced.
_DIRECTIONS = ("right", "down", "left", "up")


def synbench(
    domain: str,
    scenes: int,
    split: Split,
    seed: int,
    clips: Geometry,
    photos: Sequence[Stored] = (),
    cutouts: Sequence[Stored] = (),
) -> list[Example]:
    """Ask each scene of a domain forward and reversed, in every rotation of its options."""
    examples = []
    for shot, key in _shots(domain, scenes, split, seed, clips, photos, cutouts):
        for clip in shot, shot.reversed():
            tasks = ["direction_mcq4"]
            if domain == "P-Syn":
                tasks.append("direction_word")
                if not clip.backwards:  # a clip and its reversal have one colour, so ask it once
                    tasks += ["colour_mcq", "colour_word"]
            for slot, task in enumerate(tasks, start=1):
                examples += clip.ask(task, (*key, slot)).rotations()
    return examples


def order_controls(scenes: int, split: Split, seed: int, clips: Geometry) -> list[Example]:
    """Ask P-Syn's first clips again, with the order of their frames withheld or scrambled."""
    examples = []
    for index, (shot, key) in enumerate(_shots("P-Syn", scenes, split, seed, clips)):
        rng = np.random.default_rng((*key, 0, 1))
        shuffle = shuffle_of(rng, shot.shown, backwards=index % 4 >= 2)  # half of each axis
        for clip in shot, shot.reversed():
            example = clip.ask("direction_mcq4", (*key, 1))
            examples += reordered(example, "one_frame", [0]).rotations()
            examples += reordered(example, "shuffled_frames", shuffle).rotations()
    return examples


def shuffle_of(rng: Generator, frames: int, backwards: bool) -> list[int]:
    """Shuffle frames. With half mostly `backwards`, leftover order helps as often as it hurts."""
    shuffle = rng.permutation(frames).tolist()
    return shuffle if (shuffle[0] > shuffle[-1]) == backwards else shuffle[::-1]


def reordered(example: Example, control: str, picks: Sequence[int]) -> Example:
    source = replace(example.source, order=tuple(example.source.order[index] for index in picks))
    track = example.track and tuple(example.track[index] for index in picks)
    clip = f"{example.clip}-{control}"
    return replace(example, clip=clip, task=control, source=source, track=track)


def _shots(
    domain: str,
    scenes: int,
    split: Split,
    seed: int,
    clips: Geometry,
    photos: Sequence[Stored] = (),
    cutouts: Sequence[Stored] = (),
) -> Iterator[tuple[ShownScene, tuple[int, ...]]]:
    for index in range(scenes):
        key = (seed, SPLITS.index(split), DOMAINS.index(domain), index + 1)
        rng = np.random.default_rng(key)
        is_real = domain.endswith("Real")  # "Syn" is a uniform colour (section 1)
        background = random_photo(rng, photos) if is_real else random_texture(rng, "solid")
        place = (rng, clips, split, background)
        motion = ("linear", _DIRECTIONS[index % len(_DIRECTIONS)])
        if domain.startswith("C"):
            cutout = pick(rng, cutouts)
            sprite = Cutout(cutout.file, cutout.name)
            scene = random_scene(*place, sprite, *motion, (cutout.width, cutout.height))
        else:
            scene = random_scene(*place, random_primitive(rng), *motion)
        name = f"{domain}-{split}-{index + 1:05}"
        yield ShownScene(name, name, scene, clips.shown), key
