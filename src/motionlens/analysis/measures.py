"""Measures: what an analysis found. Every table of the diagnosis is a function of these."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from motionlens.core.files import digest_text
from motionlens.core.parquet import read_table, write_rows
from motionlens.evaluation.balance import balanced_accuracy
from motionlens.evaluation.statistics import accuracy

FORMAT = "measures/1"
DRAWS = 400

Array = NDArray[Any]


class Key(NamedTuple):
    name: str
    domain: str = ""
    tap: str = ""
    layer: int = 0  # from 1; 0 where there is none
    variant: str = ""


ABSENT = Key("absent")  # stands for all that a study could not measure of a model


@dataclass(frozen=True)
class Measure:
    """A statistic, with its values under reweightings of the scenes.

    The same scenes are always reweighted alike, so a difference or ratio of measures is paired.
    """

    samples: Array  # the value, then each draw
    scenes: int = 0
    bounds: tuple[float, float] | None = None  # where a better interval than the draws' is known
    shuffled: float | None = None  # the same statistic with the labels shuffled
    reason: str = ""  # why it is empty

    @classmethod
    def plain(cls, value: float) -> "Measure":
        """Make a measure with no interval, such as a count."""
        return cls(np.array([value, *[np.nan] * DRAWS]))

    @classmethod
    def empty(cls, reason: str) -> "Measure":
        return cls(np.full(1 + DRAWS, np.nan), reason=reason)

    @property
    def value(self) -> float:
        return float(self.samples[0])

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        if self.bounds:
            return self.bounds
        margin = float(stats.t.isf(0.025, self.scenes - 1) * self.samples[1:].std(ddof=1))
        return self.value - margin, self.value + margin

    def _with(self, other: "Measure | float", combine: Callable[..., Array]) -> "Measure":
        if not isinstance(other, Measure):
            return Measure(combine(self.samples, other), self.scenes, reason=self.reason)
        samples, scenes = combine(self.samples, other.samples), min(self.scenes, other.scenes)
        return Measure(samples, scenes, reason=self.reason or other.reason)

    def __add__(self, other: "Measure | float") -> "Measure":
        return self._with(other, operator.add)

    def __sub__(self, other: "Measure | float") -> "Measure":
        return self._with(other, operator.sub)

    def __mul__(self, other: "Measure | float") -> "Measure":
        return self._with(other, operator.mul)

    def __truediv__(self, other: "Measure | float") -> "Measure":
        return self._with(other, operator.truediv)


Finding = tuple[Key, Measure]


def mean(measures: Iterable[Measure]) -> Measure:
    first, *others = measures
    return sum(others, first) / (1 + len(others))


def reweightings(scenes: Iterable[str]) -> Array:
    """Draw weights (1 + DRAWS, rows) by scene: equal ones, then the Bayesian bootstrap's.

    Unlike drawing scenes with replacement, this never leaves a class without one.
    """
    rows, names = pd.factorize(np.array(list(scenes)), sort=True)
    rng = np.random.default_rng(int(digest_text(" ".join(names)), 16))
    weights = np.vstack([np.ones(len(names)), rng.exponential(size=(DRAWS, len(names)))])
    return weights.astype(np.float32)[:, rows]


def share(right: Array, scenes: pd.Series, by_class: pd.Series | None = None) -> Measure:
    """Measure the accuracy in percent, with the interval that Table 1's cells have.

    `by_class` has the weights of a clip list's questions, whose classes may differ in size.
    """
    weights, scores = reweightings(scenes), np.asarray(right, dtype=float)
    by_scene = pd.Series(scores, index=scenes.to_numpy())
    if by_class is None:
        _, low, high = accuracy([by_scene])
    else:
        shares = by_class.to_numpy() / by_class.sum()
        (_, low, high), weights = balanced_accuracy(by_scene, shares), weights * shares
    samples = 100 * (weights @ scores) / weights.sum(axis=1, dtype=float)
    return Measure(samples, scenes.nunique(), (100 * low, 100 * high))


def write_measures(path: Path, findings: Iterable[Finding]) -> None:
    rows = [
        key._asdict() | vars(measure) | {"samples": measure.samples.tolist()}
        for key, measure in findings
    ]
    write_rows(path, rows, FORMAT)


def read_measures(path: Path) -> dict[Key, Measure]:
    found = {}
    for row in read_table(path, FORMAT).to_pylist():
        key = Key(*map(row.pop, Key._fields))
        samples, bounds = np.array(row.pop("samples")), row.pop("bounds")
        found[key] = Measure(samples, bounds=bounds and tuple(bounds), **row)
    return found
