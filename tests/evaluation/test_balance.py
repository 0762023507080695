import numpy as np
import pandas as pd
import pytest

from motionlens.evaluation.balance import balanced_accuracy, balanced_gain, class_weights
from motionlens.evaluation.statistics import accuracy, paired_gain


def drawn(rng, sizes, skills):
    """Draw four verdicts for each scene of each class. Scenes differ much in difficulty."""
    classes = np.repeat(np.arange(len(sizes)), sizes)
    skill = np.array(skills)[classes]
    right = rng.random((len(classes), 4)) < rng.beta(skill, 1 - skill)[:, None]
    scores = pd.Series(right.ravel().astype(float), index=np.arange(len(classes)).repeat(4))
    return scores, class_weights(classes.repeat(4))


def test_a_balanced_list_is_scored_as_any_benchmark_is():
    rng = np.random.default_rng(0)
    (ours, weights), (theirs, _) = (drawn(rng, [6, 6], [0.7, 0.4]) for _ in range(2))
    assert balanced_accuracy(ours, weights) == pytest.approx(accuracy([ours]))
    (gain, p_value), plain = balanced_gain(ours, theirs, weights), paired_gain([ours], [theirs])
    assert (*gain, p_value) == pytest.approx((*plain[0], plain[1]))


@pytest.mark.parametrize(
    ("sizes", "skills"),
    [([16, 4], [0.9, 0.3]), ([19, 1], [0.95, 0.5]), ([30, 6, 3, 1, 1], [0.25] * 5)],
)
def test_intervals_cover_the_mean_of_the_classes(sizes, skills):
    rng = np.random.default_rng(0)
    estimates = [balanced_accuracy(*drawn(rng, sizes, skills)) for _ in range(80)]
    assert np.mean([low <= np.mean(skills) <= high for _, low, high in estimates]) >= 0.95
    assert all(-1e-9 <= low <= value <= high <= 1 + 1e-9 for value, low, high in estimates)
    assert np.mean([high - low for _, low, high in estimates]) < 0.65


def test_more_clips_of_a_common_class_do_not_make_a_rare_one_certain():
    classes = ["common"] * 1000 + ["rare"]
    assert balanced_accuracy(pd.Series([1.0] * 1001), class_weights(classes)).low < 0.52
