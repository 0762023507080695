"""Scoring a list whose classes differ in size, so that a favourite answer gains nothing.

Every class, which is a true answer, weighs the same. Scores are Series indexed by scene.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from motionlens.evaluation.statistics import Estimate, accuracy, average, sign_flip_test


def class_weights(classes: Iterable[object]) -> np.ndarray:
    """Weigh each question so that all classes weigh the same, and together weigh 1."""
    codes, _ = pd.factorize(pd.Series(list(classes)))
    sizes = np.bincount(codes)
    return 1 / (len(sizes) * sizes[codes])


def balanced_accuracy(scores: pd.Series, weights: np.ndarray) -> Estimate:
    """Estimate the weighted accuracy, with a 95% interval that a rare class widens."""
    return _combined(scores, weights, lambda block: accuracy([block]))


def balanced_gain(
    ours: pd.Series, theirs: pd.Series, weights: np.ndarray
) -> tuple[Estimate, float]:
    """Estimate the weighted gain on the same questions, with its interval and its p-value."""

    def gain(block: pd.Series) -> Estimate:
        return average([block]) if block.index.nunique() > 1 else Estimate(block.mean(), -1, 1)

    differences = ours.astype(float) - theirs.to_numpy(float)
    by_scene = (differences * weights).groupby(level=0).sum().to_numpy()
    return _combined(differences, weights, gain), sign_flip_test(by_scene)


def favourite_accuracy(scored: pd.DataFrame, weights: np.ndarray) -> float:
    """Return the best weighted accuracy that a model gets from a favourite answer alone.

    That is an even guess's, unless some option is never the answer or some class has other options
    than the rest. The model may have one favourite, or one for each set of options. A favourite
    must be on offer in two scenes, since any answer to a single question would be hindsight.
    """
    gains, scenes = defaultdict[object, float](float), defaultdict[object, set[str]](set)
    questions = zip(scored.index, scored["offered"], scored["answer"], weights, strict=True)
    for scene, offered, answer, weight in questions:
        for option in offered:
            for favourite in option, (offered, option):
                gains[favourite] += weight * ((option == answer) - 1 / len(offered))
                scenes[favourite].add(scene)

    def best(favourites: Iterable[object]) -> float:
        return max((gains[x] for x in favourites if len(scenes[x]) > 1), default=0)

    sets = list(dict.fromkeys(scored["offered"]))
    for_all = best(option for offered in sets for option in offered)
    for_each = sum(best((offered, option) for option in offered) for offered in sets)
    return float(scored["chance"].to_numpy() @ weights + max(for_all, for_each))


def _combined(
    scores: pd.Series, weights: np.ndarray, estimate: Callable[[pd.Series], Estimate]
) -> Estimate:
    """Estimate each block of questions of equal weight, and add up the blocks' margins.

    They add as standard errors do, which is Zou and Donner's MOVER. Two blocks are taken to be
    as correlated as the scenes that they share allow. A balanced list is one block.
    """
    blocks = [scores[weights == weight] for weight in np.unique(weights)]
    shares = np.unique(weights) * [len(block) for block in blocks]
    values, lows, highs = shares * np.array([estimate(block) for block in blocks]).T
    scenes = [set(block.index) for block in blocks]
    overlap = np.array([[len(x & y) / (len(x) * len(y)) ** 0.5 for x in scenes] for y in scenes])
    below, above = (float(x @ overlap @ x) ** 0.5 for x in (values - lows, highs - values))
    value = float(values.sum())
    return Estimate(value, value - below, value + above)
