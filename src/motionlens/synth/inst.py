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
from motionlens.synth.quota import deal
from motionlens.synth.sampling import (
    SPLITS,
    random_primitive,
    random_rectangle,
    random_scene,
    random_texture,
)
from motionlens.synth.shots import Shot

_CHUNK = 2000  # scenes that a worker takes at once


@dataclass(frozen=True)
class _Order:
    """All that is needed to build a scene, so that it does not matter which worker does."""

    name: str
    seed: tuple[int, ...]
    visit: int
    cell: Cell
    texture: str
    stage: MixStage


def modirect_inst(
    stages: Sequence[MixStage], geometry: Geometry, seed: int, workers: int = 1
) -> list[Example]:
    """The examples in training order: stage by stage, with a scene's examples together."""
    orders = [order for item in enumerate(stages) for order in _orders(seed, *item)]
    build = partial(_examples, geometry)
    if workers == 1:
        return list(chain.from_iterable(map(build, orders)))
    with ProcessPoolExecutor(workers, mp_context=get_context("spawn")) as pool:
        chunk = min(_CHUNK, -(-len(orders) // workers))
        return list(chain.from_iterable(pool.map(build, orders, chunksize=chunk)))


def _orders(seed: int, number: int, stage: MixStage) -> Iterator[_Order]:
    stream = (seed, SPLITS.index("train"), number)
    rng = np.random.default_rng(stream)
    cells = deal(rng, *stage.joint_shares(), stage.scenes)
    textures = deal(rng, list(stage.textures), stage.textures.values(), stage.scenes)
    for visit in range(1, stage.visits + 1):
        for index, (cell, texture) in enumerate(zip(cells, textures, strict=True), start=1):
            name = f"inst-{number + 1}-{index:06}"
            yield _Order(name, (*stream, index), visit, cell, texture, stage)


def _examples(geometry: Geometry, order: _Order) -> list[Example]:
    stage, examples = order.stage, []
    for number, shot in enumerate(_shots(geometry, order)):
        drawn = [] if number else [order.cell.question]
        tasks = dict.fromkeys([*stage.every_clip, *drawn])
        for slot, task in enumerate(tasks, start=1):
            turns = shot.ask(task, (*order.seed, order.visit, slot)).rotations()
            examples += _spread(turns, stage.rotations, offset=number // 2)
    return examples


def _spread(turns: list[Example], wanted: int, offset: int) -> list[Example]:
    """Some rotations, evenly spaced. Clips with one answer take turns, to cover the letters."""
    wanted = min(wanted, len(turns))
    return [turns[(offset + step * len(turns) // wanted) % len(turns)] for step in range(wanted)]


def _shots(geometry: Geometry, order: _Order) -> Iterator[Shot]:
    rng = np.random.default_rng(order.seed)
    if sizes := order.stage.object_size:  # a larger object has less room to move
        shortest = min(geometry.min_displacement, 1 - 2 * WOBBLE - max(sizes))
        changes = {"object_size": sorted(sizes), "min_displacement": shortest}
        geometry = geometry.model_copy(update=changes)
    looks = random_texture(rng, order.texture), random_primitive(rng)
    if order.stage.clips == "rectangle":
        scenes = random_rectangle(rng, geometry, "train", *looks)
    else:
        _, motion, direction = order.cell
        scenes = [random_scene(rng, geometry, "train", *looks, motion, direction)]
    for number, scene in enumerate(scenes, start=1):
        shot = Shot(order.name, f"{order.name}-{order.visit}-{number}", scene, geometry.shown)
        yield shot
        if order.stage.clips != "single":
            yield shot.reversed()
