"""Intervals and tests that treat the scene, not the question, as the independent unit.

Each function takes strata, such as domains, and averages them with equal weight. A stratum is a
Series of scores indexed by scene.
"""

from collections.abc import Mapping, Sequence
from math import hypot, sqrt
from statistics import stdev
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import stats

_ALPHA = 0.05
_RESAMPLES = 9999

Seed = TypeVar("Seed")


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _mean_and_variance(strata: Sequence[pd.Series]) -> tuple[float, float]:
    variances = []
    for stratum in strata:
        residuals = (stratum - stratum.mean()).groupby(level=0).sum()
        scenes = len(residuals)
        variances.append(scenes / max(scenes - 1, 1) * (residuals**2).sum() / len(stratum) ** 2)
    mean = np.mean([stratum.mean() for stratum in strata])
    return float(mean), float(np.sum(variances)) / len(strata) ** 2


def _scenes(strata: Sequence[pd.Series]) -> int:
    return sum(stratum.index.nunique() for stratum in strata)


def accuracy(strata: Sequence[pd.Series]) -> Estimate:
    """Estimate accuracy with Korn and Graubard's 95% interval.

    That is Clopper-Pearson's at the effective sample size. Unlike a bootstrap's, it keeps its width
    when every scene scores alike.
    """
    mean, variance = _mean_and_variance(strata)
    scenes, questions = _scenes(strata), sum(map(len, strata))
    if mean in (0, 1) or scenes == 1:
        size = float(scenes)
    else:
        size = mean * (1 - mean) / max(variance, mean * (1 - mean) / questions)
        quantile = 1 - _ALPHA / 2
        size *= (stats.t.ppf(quantile, questions - 1) / stats.t.ppf(quantile, scenes - 1)) ** 2
    right, wrong = size * mean, size * (1 - mean)
    low = stats.beta.ppf(_ALPHA / 2, right, wrong + 1) if right else 0.0
    high = stats.beta.isf(_ALPHA / 2, right + 1, wrong) if wrong else 1.0
    return Estimate(mean, float(low), float(high))


def average(strata: Sequence[pd.Series]) -> Estimate:
    """Estimate the mean of values that are not shares, with its 95% t interval."""
    mean, variance = _mean_and_variance(strata)
    margin = stats.t.isf(_ALPHA / 2, _scenes(strata) - 1) * variance**0.5
    return Estimate(mean, mean - margin, mean + margin)


def paired_gain(ours: Sequence[pd.Series], theirs: Sequence[pd.Series]) -> tuple[Estimate, float]:
    """Estimate the gain on the same questions, with its 95% t interval and a two-sided p-value.

    The p-value comes from flipping the signs of whole scenes' differences.
    """
    differences = []
    for stratum, other in zip(ours, theirs, strict=True):
        if not stratum.index.equals(other.index):
            raise ValueError("a paired test needs the same questions in the same order")
        differences.append(stratum.astype(float) - other.to_numpy(float))
    shares = np.concatenate([each.groupby(level=0).sum() / len(each) for each in differences])
    return average(differences), sign_flip_test(shares)


def verdict(low: float, high: float, above: float = 0.0) -> str:
    """Judge by a value's interval the claim that the value is above a bound."""
    return "holds" if low > above else "fails" if high < above else "undecided"


def spread_of_gain(ours: Mapping[Seed, float], theirs: Mapping[Seed, float]) -> float:
    """Return the standard deviation, between seeds, of a method's gain over another.

    Runs are paired if both methods have the same seeds. A lone run of the other method, such as
    the untuned model or the SFT that all seeds start from, is taken as fixed.

    Args:
        ours: The method's score under each of its two or more seeds.
        theirs: The other method's score under each of its seeds.
    """
    if ours.keys() == theirs.keys():
        return stdev(ours[seed] - theirs[seed] for seed in ours)
    if len(theirs) == 1:
        return stdev(ours.values())
    # Scaled so that, over the root of our number of seeds, it is the gain's standard error.
    of_theirs = stdev(theirs.values()) * sqrt(len(ours) / len(theirs))
    return hypot(stdev(ours.values()), of_theirs)


def with_seeds(gain: Estimate, scenes: int, spread: float, seeds: int) -> tuple[Estimate, float]:
    """Widen a gain's interval to cover the training seed too, and give its two-sided p-value.

    The two variances are added, with Welch and Satterthwaite's degrees of freedom. Both hold the
    noise of single answers, so the interval errs on the wide side.

    Args:
        gain: The paired gain of the seeds' mean, with its interval over the scenes.
        scenes: The number of those scenes.
        spread: The standard deviation of the gain between the seeds.
        seeds: The number of seeds, which is two or more.
    """
    of_scenes = ((gain.high - gain.value) / stats.t.isf(_ALPHA / 2, scenes - 1)) ** 2
    of_seeds = spread**2 / seeds
    if not (variance := of_scenes + of_seeds):
        return gain, 2.0 ** (1 - scenes) if gain.value else 1.0  # the sign test's
    freedom = variance**2 / (of_scenes**2 / (scenes - 1) + of_seeds**2 / (seeds - 1))
    freedom = min(freedom, scenes - 1)  # or more seeds could narrow the interval of a few scenes
    margin = float(stats.t.isf(_ALPHA / 2, freedom) * variance**0.5)
    p_value = 2 * stats.t.sf(abs(gain.value) / variance**0.5, freedom)
    return Estimate(gain.value, gain.value - margin, gain.value + margin), float(p_value)


def sign_flip_test(shares: np.ndarray) -> float:
    """Return the two-sided p-value of a gain, given each scene's share of it."""
    test = stats.permutation_test(
        (shares,), np.sum, permutation_type="samples", n_resamples=_RESAMPLES, batch=500, rng=0
    )
    return float(test.pvalue)
