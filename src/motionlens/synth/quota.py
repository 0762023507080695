"""Sampling in exact proportions, where independent draws would only come close."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")


def sample_exactly(
    rng: Generator, items: Sequence[T], weights: Iterable[float], total: int
) -> list[T]:
    """Draw `total` items in random order, each as often as its weight asks, to within one."""
    running = np.cumsum(list(weights))
    counts = np.diff(np.round(running / running[-1] * total).astype(int), prepend=0)
    return [items[index] for index in rng.permutation(np.repeat(np.arange(len(items)), counts))]
