"""What the paper claims of GSPO, judged on stories."""

from collections.abc import Sequence
from itertools import cycle
from statistics import stdev
from typing import NamedTuple

import pandas as pd

from motionlens.evaluation.statistics import Estimate, paired_gain, verdict, with_seeds
from motionlens.report.stage import Report
from motionlens.report.table import Table
from motionlens.studies.motion_o.runs import OURS, PAPERS, SHUFFLED, UNGROUNDED, Run
from motionlens.studies.motion_o.scores import Scores, mean_of
from motionlens.studies.motion_o.synthetic import scores_by_seed

_TAGS, _REWARD = "Avg", "Reward"
_STATISTICS = {_TAGS: "Right tags", _REWARD: "Mean reward"}


class Claim(NamedTuple):
    """A claim that one run scores higher than another, or with no other, than the SFT before it."""

    says: str
    column: str
    run: Run
    against: Run | None = None


CLAIMS = (
    Claim("GSPO makes the tags more often right", _TAGS, PAPERS),
    Claim("It does so without the grounding reward too", _TAGS, UNGROUNDED),
    Claim("The grounding reward makes the tags more often right", _TAGS, PAPERS, UNGROUNDED),
    Claim("GSPO raises its reward", _REWARD, PAPERS),
    Claim("It raises its reward more than shuffled rewards do (ours)", _REWARD, PAPERS, SHUFFLED),
    Claim("Our grounding reward gives better tags than the paper's (ours)", _TAGS, OURS, PAPERS),
)


def claims(report: Report) -> Table:
    rows, by_seed = {row.label: row for row in report.rows}, scores_by_seed(report)
    sft = next(row.label for row in report.rows if not row.parent)
    found = []
    for says, column, run, against in CLAIMS:
        label, other = run.after(sft), against.after(sft) if against else sft
        statistic = f"{_STATISTICS[column]}: {_short(label)} less {_short(other)} (points)"
        published = [rows[x].published.get(column, float("nan")) for x in (label, other)]
        gain = gain_over(by_seed[label], by_seed[other], column)
        outcome = verdict(gain.low, gain.high)
        ours = (100 * bound for bound in gain)
        found.append([says, statistic, published[0] - published[1], *ours, outcome])
    columns = ["claim", "statistic", "published", "ours", "low", "high", "verdict"]
    table = pd.DataFrame(found, columns=columns)
    caption = (
        f"The claims of arXiv 2603.18856, tested on held-out stories at {report.scale} scale. The "
        "published values are from its Table S4, on Qwen2.5-VL-7B and real videos."
    )
    seeds = max(map(len, by_seed.values()))
    covered = f"the stories and {seeds} seeds of GSPO" if seeds > 1 else "the stories alone"
    notes = (
        "A claim holds if the 95% interval is wholly above 0, and fails if it is wholly below. The "
        f"intervals cover {covered}. All runs start from one SFT.",
        "Right tags is the mean of the accuracies on direction, speed and scale.",
        *report.footnotes(),
    )
    return Table(caption, table, table.assign(scale=report.scale).round(3), notes)


def gain_over(runs: Sequence[Scores], others: Sequence[Scores], column: str) -> Estimate:
    """Estimate the paired gain of some runs over others of the same seeds, or over a single one."""
    scores = mean_of(runs)[column]
    gain, _ = paired_gain([scores], [mean_of(others)[column]])
    if len(runs) == 1:
        return gain
    gains = [x[column].mean() - y[column].mean() for x, y in zip(runs, cycle(others))]
    return with_seeds(gain, scores.index.nunique(), stdev(gains), len(runs))[0]


def _short(label: str) -> str:
    return label.rpartition(" w/ ")[2]
