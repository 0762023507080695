"""From a clip list to Examples: to be asked with controls, or to be trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from random import Random

import numpy as np

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.core.files import digest_text
from motionlens.core.plan.own import HELD_OUT
from motionlens.core.stages import ReadClips
from motionlens.datasets.own.clip_list import ListedClip
from motionlens.motion.directions import STEPS, opposite
from motionlens.synth.synbench import reordered, shuffle_of
from motionlens.synth.wording import BENCH_DIRECTION

_FEWEST = 2  # scenes: an interval needs two


def examples_of(clips: Sequence[ListedClip], stage: ReadClips) -> list[Example]:
    named = {x for clip in clips for x in (clip.direction, opposite(clip.direction))}
    options = [name.capitalize() for name in STEPS if name in named]
    scenes, examples = _scenes(clips), list[Example]()
    chosen = _part(list(dict.fromkeys(scenes.values())), stage)
    numbered = list(enumerate(scenes.items()))
    if stage.part == "training":  # files are often sorted by their directions
        Random(stage.seed).shuffle(numbered)
    for number, (clip, scene) in numbered:
        if scene in chosen:
            rng = np.random.default_rng((stage.seed, number))
            both = _both_ways(clip, f"clip-{number + 1}", rng.permutation(options).tolist(), stage)
            if stage.part == "training":
                examples += _lessons(both)
            else:
                shuffle = shuffle_of(rng, stage.frames, backwards=number % 2 == 1)
                examples += _questions(both, scene, shuffle)
    return examples


def _scenes(clips: Sequence[ListedClip]) -> dict[ListedClip, str]:
    """Clips of one file that touch or overlap are not independent, and so are one scene."""
    scenes, count, reached = {}, 0, dict[Path, float]()
    for clip in sorted(clips, key=lambda clip: (clip.file, clip.start or 0)):
        count += (clip.start or 0) > reached.get(clip.file, -1)
        reached[clip.file] = max(reached.get(clip.file, 0), clip.end or inf)
        scenes[clip] = f"scene-{count}"
    return scenes


def _part(scenes: list[str], stage: ReadClips) -> set[str]:
    if len(scenes) < (fewest := _FEWEST if stage.part == "all" else 2 * _FEWEST):
        raise InputError(
            f"{stage.clips}: has {len(scenes)} scene(s), and {fewest} are needed; "
            "clips of a file that touch or overlap in time are one scene"
        )
    scenes.sort(key=lambda scene: digest_text(f"{stage.seed} {scene}"))
    cut = max(_FEWEST, round(HELD_OUT * len(scenes)))
    return set({"all": scenes, "held_out": scenes[:cut], "training": scenes[cut:]}[stage.part])


def _both_ways(
    clip: ListedClip, name: str, options: list[str], stage: ReadClips
) -> tuple[Example, Example]:
    # The motion loss reads only the direction of each step, so a straight track stands for it.
    centres = 0.5 + np.outer(np.linspace(-0.25, 0.25, stage.frames), STEPS[clip.direction])
    forward = Example(
        scene=name,
        clip=name,
        source=clip.source(stage.frames, stage.decoder),
        task="direction",
        question=BENCH_DIRECTION,
        answer=clip.direction.capitalize(),
        options=tuple(options),
        lettered=True,
        track=tuple((x - 0.1, y - 0.1, x + 0.1, y + 0.1) for x, y in centres.tolist()),
    )
    backwards = reordered(forward, "reversed", range(stage.frames)[::-1])
    return forward, replace(backwards, answer=opposite(clip.direction).capitalize())


def _lessons(both: Sequence[Example]) -> Iterator[Example]:
    """As the laptop's mix asks. With its reversal, a clip's looks cannot settle the answer."""
    for example in both:
        yield replace(example, task="direction_word", lettered=False)
        yield from replace(example, task="direction_letter").rotations()[:2]


def _questions(both: Sequence[Example], scene: str, shuffle: Sequence[int]) -> Iterator[Example]:
    controls = {"one_frame": [0], "shuffled_frames": shuffle}
    for example in *both, *(reordered(both[0], *control) for control in controls.items()):
        yield from replace(example, scene=scene).rotations()
