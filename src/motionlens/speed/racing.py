"""Timing two ways of doing one job, and checking that they agree."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from motionlens.core.provenance import peak_memory_mb
from motionlens.core.stages import Race

T = TypeVar("T")


@dataclass(frozen=True)
class Setup:
    """What a side is given."""

    stage: Race
    checkpoint: Path
    folder: Path  # its own, and empty


Work = Callable[[], ArrayLike]
Side = Callable[[Setup], Work]  # loads the model and makes the data, off the clock


class Case(NamedTuple):
    ours: Side
    baseline: Side
    tolerance: float  # of each number that the two give


class Lap(NamedTuple):
    seconds: float
    peak_mb: int
    output: ArrayLike


class DisagreementError(RuntimeError):
    """A time means nothing if the result is another."""


def race(name: str, case: Case, stage: Race, checkpoint: Path) -> dict[str, object]:
    """One lap of each side."""
    ours, baseline = (alone(_lap, stage, checkpoint, side) for side in (case.ours, case.baseline))
    difference = float(np.abs(np.subtract(ours.output, baseline.output, dtype=float)).max())
    if not difference <= case.tolerance:
        raise DisagreementError(
            f"{name}: the two sides differ by {difference:.2g}, over {case.tolerance:g}"
        )
    return {
        "case": name,
        "ours_s": ours.seconds,
        "baseline_s": baseline.seconds,
        "ours_peak_mb": ours.peak_mb,
        "baseline_peak_mb": baseline.peak_mb,
        "difference": difference,
    }


def alone(measure: Callable[..., T], stage: Race, checkpoint: Path, *more: object) -> T:
    """In a new process, which inherits no cache and no peak of memory, but has its imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.cases"])
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, context, _hide_gpus) as process:
        return process.submit(measure, Setup(stage, checkpoint, Path(folder)), *more).result()


def _lap(setup: Setup, side: Side) -> Lap:
    work, started = side(setup), time.perf_counter()
    output = work()
    return Lap(time.perf_counter() - started, peak_memory_mb(), output)


def _hide_gpus() -> None:
    os.environ.update(CUDA_VISIBLE_DEVICES="")
