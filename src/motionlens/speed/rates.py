"""The figures that have no baseline."""

from timeit import repeat

import torch
from torch.utils.flop_counter import FlopCounterMode

from motionlens.core.example import by_scene
from motionlens.core.recipe import Recipe
from motionlens.core.settings import Geometry
from motionlens.datasets.clips import load_clip
from motionlens.models.features import fill_cache
from motionlens.models.loading import load_backbone
from motionlens.speed.racing import Setup
from motionlens.speed.tuning import LORA, ROTATIONS
from motionlens.speed.workload import questions, scenes
from motionlens.training.objective import Objective

_RENDERED, _SIDE = 50, 2048


def clips_a_second(setup: Setup) -> float:
    """Of P-Syn at the paper's size, on one core."""
    sources = [example.source for example in scenes(_RENDERED, Geometry())]
    times = repeat(lambda: list(map(load_clip, sources)), number=1, repeat=setup.stage.repeats)
    return _RENDERED / min(times)


def share_of_peak(setup: Setup) -> float:
    """The rate of matrix products in a forward and backward pass, over that of one large one."""
    backbone, cache = load_backbone(setup.checkpoint), setup.folder / "features"
    scene = by_scene(questions(setup, ROTATIONS))[0]
    fill_cache(cache, backbone, scene, "Encoding")
    objective, matrix = (
        Objective(backbone, Recipe(lora=LORA), cache, scene),
        torch.rand(_SIDE, _SIDE),
    )

    def step() -> None:
        objective([scene])["loss"].backward()

    with FlopCounterMode(display=False) as counter:
        step()
    of_step, of_matrix = (
        min(repeat(work, number=1, repeat=setup.stage.repeats))
        for work in (step, lambda: matrix @ matrix)
    )
    return counter.get_total_flops() / of_step / (2 * _SIDE**3 / of_matrix)
