"""MoDirect-Inst: the training data (appendix B.1.1)."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from multiprocessing import get_context

import numpy as np

from motionlens.core.example import Example
from motionlens.core.modirect import WOBBLE
from motionlens.settings.clips import Geometry
from motionlens.settings.mix import Cell, MixStage
from motionlens.synth import sampling
from motionlens.synth.quota import sample_exactly
from motionlens.synth.shots import ShownScene

_CHUNK = 2000  # scenes that a worker takes at once


@dataclass(frozen=True)
class _SceneSpec:
    """All that is needed to build a scene, so that any worker builds the same one."""

    name: str
    seed: tuple[int, ...]
    visit: int
    cell: Cell
    texture: str
    stage: MixStage


def modirect_inst(
    stages: Sequence[MixStage], geometry: Geometry, seed: int, workers: int = 1
) -> list[Example]:
    """Build the examples in training order: stage by stage, with a scene's examples together."""
    specs = [spec for item in enumerate(stages) for spec in _specs(seed, *item)]
    build = partial(_examples, geometry)
    if workers == 1:
        return list(chain.from_iterable(map(build, specs)))
    with ProcessPoolExecutor(workers, mp_context=get_context("spawn")) as pool:
        chunk = min(_CHUNK, -(-len(specs) // workers))
        return list(chain.from_iterable(pool.map(build, specs, chunksize=chunk)))


def _specs(seed: int, number: int, stage: MixStage) -> Iterator[_SceneSpec]:
    stream = (seed, sampling.SPLITS.index("train"), number)
    rng = np.random.default_rng(stream)
    cells = sample_exactly(rng, *stage.joint_shares(), stage.scenes)
    textures = sample_exactly(rng, list(stage.textures), stage.textures.values(), stage.scenes)
    for visit in range(1, stage.visits + 1):
        for index, (cell, texture) in enumerate(zip(cells, textures, strict=True), start=1):
            name = f"inst-{number + 1}-{index:06}"
            yield _SceneSpec(name, (*stream, index), visit, cell, texture, stage)


def _examples(geometry: Geometry, spec: _SceneSpec) -> list[Example]:
    stage, examples = spec.stage, []
    for number, shot in enumerate(_shots(geometry, spec)):
        drawn = [] if number else [spec.cell.question]
        tasks = dict.fromkeys([*stage.every_clip, *drawn])
        for slot, task in enumerate(tasks, start=1):
            rotations = shot.ask(task, (*spec.seed, spec.visit, slot)).rotations()
            examples += _spread(rotations, stage.rotations, offset=number // 2)
    return examples


def _spread(rotations: list[Example], wanted: int, offset: int) -> list[Example]:
    """Pick evenly spaced rotations. Clips with one answer vary `offset`, to use every letter."""
    total, wanted = len(rotations), min(wanted, len(rotations))
    return [rotations[(offset + step * total // wanted) % total] for step in range(wanted)]


def _shots(geometry: Geometry, spec: _SceneSpec) -> Iterator[ShownScene]:
    rng = np.random.default_rng(spec.seed)
    if sizes := spec.stage.object_size:  # a larger object has less room to move
        shortest = min(geometry.min_displacement, 1 - 2 * WOBBLE - max(sizes))
        changes = {"object_size": sorted(sizes), "min_displacement": shortest}
        geometry = geometry.model_copy(update=changes)
    looks = sampling.random_texture(rng, spec.texture), sampling.random_primitive(rng)
    if spec.stage.clips == "rectangle":
        scenes = sampling.random_rectangle(rng, geometry, "train", *looks)
    else:
        _, motion, direction = spec.cell
        scenes = [sampling.random_scene(rng, geometry, "train", *looks, motion, direction)]
    for number, scene in enumerate(scenes, start=1):
        shot = ShownScene(spec.name, f"{spec.name}-{spec.visit}-{number}", scene, geometry.shown)
        yield shot
        if spec.stage.clips != "single":
            yield shot.reversed()
