"""Training beside a busy process on each core, with all threads against one. Both give losses."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from transformers import set_seed

from motionlens.core.cores import allotted_cores
from motionlens.core.example import by_scene
from motionlens.models.features import fill_cache
from motionlens.models.threads import on_free_cores
from motionlens.settings.recipe import Recipe
from motionlens.studies.speed.timing import Setup, Work
from motionlens.studies.speed.tuning import LORA, ROTATIONS
from motionlens.studies.speed.workload import questions
from motionlens.training.objective import Objective

# It also ends if the benchmark is killed, since it then has another parent.
_BUSY = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): sum(range(100_000))"


def ours(setup: Setup) -> Work:
    return _passes(setup, torch.get_num_threads())


def baseline(setup: Setup) -> Work:
    return _passes(setup, threads=1)


def _passes(setup: Setup, threads: int) -> Work:
    """Prepare a forward and a backward pass over each scene."""
    backbone, cache = setup.backbone(setup.settings.frame_size), setup.folder / "features"
    scenes = by_scene(examples := questions(setup, ROTATIONS))
    fill_cache(cache, backbone, examples, "Encoding")
    set_seed(0)
    objective = Objective(backbone, Recipe(lora=LORA), cache, scenes[0]).eval()
    torch.set_num_threads(threads)

    def work() -> list[float]:
        losses = []
        with _busy_processes(allotted_cores()), on_free_cores():
            for scene in scenes:
                (loss := objective([scene])["loss"]).backward()
                losses.append(loss.item())
        return losses

    return work


@contextmanager
def _busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as processes:
        for _ in range(count):
            command = [sys.executable, "-I", "-c", _BUSY, str(os.getpid())]
            processes.callback(processes.enter_context(subprocess.Popen(command)).kill)
        yield
