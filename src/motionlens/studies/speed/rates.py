"""The figures that have no baseline."""

import platform
from collections.abc import Callable
from math import prod
from timeit import repeat
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from motionlens.core.example import by_scene
from motionlens.datasets.clips import load_clip
from motionlens.models import products
from motionlens.models.features import fill_cache
from motionlens.settings.clips import Geometry
from motionlens.settings.recipe import Recipe
from motionlens.studies.speed.timing import Setup, clock
from motionlens.studies.speed.tuning import LORA, ROTATIONS
from motionlens.studies.speed.workload import questions, scenes
from motionlens.training.objective import Objective

_RENDERED = 50
_SIDES = {"cpu": 2048, "cuda": 8192}  # of a product that is large enough to reach the peak


def _linear_flops(inputs: torch.Size, weight: torch.Size, *_: Any, **__: Any) -> int:
    return 2 * prod(inputs) * weight[0]


_FLOPS = {torch.ops.mkldnn._linear_pointwise: _linear_flops} if products.USES_ONE_DNN else {}


def clips_a_second(setup: Setup) -> float:
    """Measure how fast one core renders P-Syn's clips, at the paper's size."""
    sources = [example.source for example in scenes(_RENDERED, Geometry())]
    times = repeat(lambda: list(map(load_clip, sources)), number=1, repeat=setup.settings.repeats)
    return _RENDERED / min(times)


def share_of_peak(setup: Setup) -> float:
    """Divide the FLOP rate of a forward and backward pass by the best of a large matrix product."""
    backbone, cache = setup.backbone(), setup.folder / "features"
    scene = by_scene(questions(setup, ROTATIONS))[0]
    fill_cache(cache, backbone, scene, "Encoding")
    objective, side = Objective(backbone, Recipe(lora=LORA), cache, scene), _SIDES[setup.device]
    matrix = torch.rand(side, side, device=setup.device).to(
        getattr(torch, setup.settings.precision)
    )

    def step() -> None:
        objective([scene])["loss"].backward()

    with FlopCounterMode(display=False, custom_mapping=_FLOPS) as counter:
        step()
    works: list[Callable[[], object]] = [step, lambda: matrix @ matrix]
    if setup.device == "cpu" and matrix.dtype == torch.float32 and products.USES_ONE_DNN:
        works.append(lambda: products.by_one_dnn(matrix, matrix))
    of_step, *of_matrix = (
        min(repeat(work, timer=clock, number=1, repeat=setup.settings.repeats + 1))
        for work in works
    )
    return counter.get_total_flops() / of_step / (2 * side**3 / min(of_matrix))


def machine(setup: Setup) -> str:
    if setup.device == "cuda":
        return f"one {torch.cuda.get_device_name()} in {setup.settings.precision}"
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{torch.get_num_threads()} thread(s) of {processor} in {setup.settings.precision}"
