"""Timing two ways of doing one job, and checking that they agree."""

import gc
import multiprocessing
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from motionlens.core.provenance import peak_memory_mb
from motionlens.models.backbone import Backbone
from motionlens.models.loading import load_backbone
from motionlens.studies.speed.settings import Benchmark

T = TypeVar("T")


@dataclass(frozen=True)
class Setup:
    """What an implementation is given."""

    settings: Benchmark
    checkpoint: Path
    folder: Path  # its own, and empty

    @property
    def device(self) -> str:
        return "cuda" if torch.cuda.is_available() else "cpu"

    def backbone(self, frame_size: int | None = None) -> Backbone:
        return load_backbone(self.checkpoint, frame_size, self.settings.precision)


Work = Callable[[], ArrayLike]
Implementation = Callable[[Setup], Work]  # loads the model and makes the data, off the clock


class Case(NamedTuple):
    ours: Implementation
    baseline: Implementation
    tolerance: float  # of each number that the two give in float32


class Timing(NamedTuple):
    seconds: float
    peak_mb: int
    output: ArrayLike


class DisagreementError(RuntimeError):
    """Ours and the baseline give different results, so their times mean nothing."""


def compare(
    cases: Mapping[str, Case], settings: Benchmark, checkpoint: Path
) -> Iterator[dict[str, object]]:
    """Time ours and the baseline of each case once. Cases with one baseline share its timing."""
    timing_of = cache(partial(in_fresh_process, timed, settings, checkpoint))
    for name, case in cases.items():
        ours, baseline = timing_of(case.ours), timing_of(case.baseline)
        difference = float(np.abs(np.subtract(ours.output, baseline.output, dtype=float)).max())
        tolerance = case.tolerance if settings.precision == "float32" else inf
        if not difference < tolerance:
            raise DisagreementError(
                f"{name}: the two sides differ by {difference:.2g}, and must by under {tolerance:g}"
            )
        yield {
            "case": name,
            "ours_s": ours.seconds,
            "baseline_s": baseline.seconds,
            "ours_peak_mb": ours.peak_mb,
            "baseline_peak_mb": baseline.peak_mb,
            "difference": difference,
        }


def in_fresh_process(
    measure: Callable[..., T], settings: Benchmark, checkpoint: Path, *more: object
) -> T:
    """Run `measure` in a new process, which inherits the imports but no cache or peak memory."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.cases"])
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as process:
        return process.submit(measure, Setup(settings, checkpoint, Path(folder)), *more).result()


def timed(setup: Setup, implementation: Implementation) -> Timing:
    """Time an implementation. Its peak memory is the GPU's, if the work was done there."""
    if setup.device == "cuda":  # a kernel's first use loads it
        with TemporaryDirectory() as folder:
            implementation(replace(setup, folder=Path(folder)))()
        gc.collect()
        torch.cuda.reset_peak_memory_stats()
    work = implementation(setup)
    gc.collect()
    started = clock()
    output = work()
    seconds = clock() - started
    return Timing(seconds, torch.cuda.max_memory_allocated() // 2**20 or peak_memory_mb(), output)


def clock() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()
