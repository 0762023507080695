import numpy as np
import pandas as pd
import pytest
from scipy import stats

from motionlens.evaluation import statistics
from motionlens.evaluation.statistics import accuracy, paired_gain


def stratum(scenes):
    """Verdicts indexed by scene, from a list of each scene's verdicts."""
    names = [number for number, verdicts in enumerate(scenes) for _ in verdicts]
    return pd.Series(np.concatenate(scenes).astype(bool), index=names)


def test_one_question_a_scene_gives_clopper_and_pearsons_interval():
    exact = stats.binomtest(300, 1000).proportion_ci()
    estimate = accuracy([stratum([[1]] * 300 + [[0]] * 700)])
    assert estimate == pytest.approx((0.3, exact.low, exact.high), abs=1e-4)


def test_repeating_a_scenes_verdict_adds_no_certainty():
    once = accuracy([stratum([[1]] * 30 + [[0]] * 70)])
    repeated = accuracy([stratum([[1] * 8] * 30 + [[0] * 8] * 70)])
    assert repeated == pytest.approx(once, abs=0.002)


def test_a_perfect_score_is_only_as_certain_as_its_scenes_are_many():
    assert accuracy([stratum([[1] * 8] * 10)]) == pytest.approx((1, 0.025**0.1, 1))
    assert accuracy([stratum([[0] * 8] * 10)]) == pytest.approx((0, 0, 1 - 0.025**0.1))


def test_strata_weigh_the_same_whatever_their_size():
    assert accuracy([stratum([[1, 1]] * 50), stratum([[1, 0]] * 2)]).value == 0.75


def test_intervals_cover_the_truth_when_scenes_differ_in_difficulty():
    rng = np.random.default_rng(0)
    draws = (rng.random((24, 8)) < rng.beta(1.2, 0.8, (24, 1)) for _ in range(300))
    estimates = [accuracy([stratum(draw)]) for draw in draws]
    assert 0.93 <= np.mean([low <= 0.6 <= high for _, low, high in estimates]) <= 0.995


def test_the_paired_test_flips_whole_scenes():
    # All six scenes gain, so two of the 64 ways to flip them are as extreme.
    gain, p_value = paired_gain([stratum([[1, 1]] * 6)], [stratum([[0, 0], [0, 1]] * 3)])
    assert p_value == pytest.approx(2 / 64)
    interval = stats.ttest_1samp([1, 0.5] * 3, 0).confidence_interval()
    assert gain == pytest.approx((0.75, interval.low, interval.high))


def test_a_method_does_not_differ_from_itself():
    verdicts = [stratum([[1, 0], [1, 1], [0, 0]])]
    assert paired_gain(verdicts, verdicts) == ((0, 0, 0), 1)


def test_unpaired_questions_are_refused():
    with pytest.raises(ValueError, match="same questions"):
        paired_gain([stratum([[1], [0], [1]])], [stratum([[1, 0], [1]])])


@pytest.mark.parametrize("scenes", [2, 5, 40])
@pytest.mark.parametrize("spread", [0, 3, 30])
def test_covering_the_seeds_never_narrows_an_interval(scenes, spread):
    gain, _ = statistics.with_seeds(statistics.Estimate(10, -15, 35), scenes, spread, seeds=3)
    assert gain.low <= -15 + 1e-9
    assert gain.high >= 35 - 1e-9


def test_the_spread_of_a_gain_pairs_the_runs_that_share_a_seed():
    ours = {0: 10.0, 1: 20.0, 2: 30.0}
    assert statistics.spread_of_gain(ours, {2: 27.0, 0: 9.0, 1: 18.0}) == pytest.approx(1)
    assert statistics.spread_of_gain(ours, {None: 5.0}) == pytest.approx(10)
    others = {3: 1.0, 4: 9.0}
    welch = stats.ttest_ind(list(ours.values()), list(others.values()), equal_var=False)
    standard_error = statistics.spread_of_gain(ours, others) / 3**0.5
    assert (20 - 5) / standard_error == pytest.approx(welch.statistic)
