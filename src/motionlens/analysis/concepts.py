"""Concept vectors: a class's mean readout less the domain's (section 4.4 and appendix D.7)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from motionlens.analysis.labels import OPPOSITES
from motionlens.analysis.measures import Array, Finding, Key, Measure, reweightings, share
from motionlens.analysis.store import Store
from motionlens.core.modirect import CARDINALS

_TINY = 1e-12


@dataclass(frozen=True)
class Concept:
    """A domain's mean state and its classes' vectors, under each weighting of the rows."""

    centre: Array  # (weightings, width)
    vectors: Array  # (weightings, classes, width)

    @classmethod
    def fit(cls, states: Array, classes: Array, weights: Array) -> "Concept":
        def average(rows: Array) -> Array:
            return weights[:, rows] @ centred[rows] / weights[:, rows].sum(axis=1, keepdims=True)

        centred = states - (offset := states.mean(axis=0))  # or float32 would lose a weak vector
        centre = average(np.arange(len(states)))
        means = np.stack([average(classes == each) for each in np.unique(classes)], axis=1)
        return cls(centre + offset, means - centre[:, None])

    @property
    def magnitude(self) -> Array:
        return np.linalg.norm(self.vectors, axis=2).mean(axis=1)

    @property
    def axes(self) -> Array:
        return self.vectors / (np.linalg.norm(self.vectors, axis=2, keepdims=True) + _TINY)

    def classify(self, states: Array) -> Array:
        """Classify each state by the axis that it lies furthest along."""
        return np.argmax((states - self.centre[0]) @ self.axes[0].T, axis=1)


def concepts(stores: Mapping[str, Store], layer: int | None) -> Iterator[Finding]:
    """Measure concepts at each layer. Tables centre on `layer`, or the fitting split's best."""
    first = next(iter(stores.values()))
    first.require(layer or 1)
    fitted_accuracy = dict.fromkeys(first.layers, 0.0)
    for number in first.layers:
        axes = {}
        for domain, store in stores.items():
            states, rows = store.read("readout", number), store.questions
            fitting = rows[~rows["held_out"]]
            direction = _fit(states, fitting, "direction")
            axes[domain] = direction.axes
            for name, variant, measure in _domain_measures(states, rows, direction):
                yield Key(name, domain, layer=number, variant=variant), measure
            predicted = direction.classify(states[fitting.index])
            fitted_accuracy[number] += np.mean(predicted == fitting["direction"])
        for one, other in combinations(stores, 2):
            cosines = np.sum(axes[one] * axes[other], axis=2).mean(axis=1)
            key = Key("alignment", one, layer=number, variant=other)
            yield key, Measure(cosines, fitting["scene"].nunique())
    yield Key("layer"), Measure.plain(layer or max(first.layers, key=fitted_accuracy.__getitem__))


def _fit(states: Array, rows: pd.DataFrame, concept: str) -> Concept:
    return Concept.fit(states[rows.index], rows[concept].to_numpy(), reweightings(rows["scene"]))


def _noise_floor(states: Array, rows: pd.DataFrame) -> float:
    """Return the magnitude when scenes swap their directions: what appearance alone would give."""
    forwards = rows[~rows["backwards"]].groupby("scene")["direction"].first()
    forwards[:] = np.random.default_rng(0).permutation(forwards)
    swapped = rows["scene"].map(forwards)
    classes = np.where(rows["backwards"], np.take(OPPOSITES, swapped), swapped)
    return float(Concept.fit(states, classes, np.ones((1, len(rows)))).magnitude[0])


def _domain_measures(
    states: Array, rows: pd.DataFrame, direction: Concept
) -> Iterator[tuple[str, str, Measure]]:
    fitting, tested = rows[~rows["held_out"]], rows[rows["held_out"]]
    scenes, axes = fitting["scene"].nunique(), direction.axes
    floor = _noise_floor(states[fitting.index], fitting)
    yield "magnitude", "direction", Measure(direction.magnitude, scenes, shuffled=floor)
    for name in "letter", "identity":
        control = _fit(states, fitting, name)
        yield "magnitude", name, Measure(control.magnitude, scenes)
        cosines = axes @ control.axes.swapaxes(1, 2)
        yield "overlap", name, Measure(np.abs(cosines).mean(axis=(1, 2)), scenes)
    antipodes = np.sum(axes * axes[:, OPPOSITES], axis=2)
    for name in "left", "up":
        yield "antipodes", name, Measure(antipodes[:, CARDINALS.index(name)], scenes)
    predicted = direction.classify(states[tested.index])
    yield "axis classifier", "", share(predicted == tested["direction"], tested["scene"])
