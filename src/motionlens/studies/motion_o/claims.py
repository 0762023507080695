"""What the paper claims of GSPO, judged on stories."""

from typing import NamedTuple

import pandas as pd

from motionlens.evaluation.statistics import verdict
from motionlens.report.stage import Report
from motionlens.report.table import Table
from motionlens.studies.motion_o.runs import OURS, PAPERS, SHUFFLED, UNGROUNDED, Run
from motionlens.studies.motion_o.scores import gain_over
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
    Claim("GSPO raises its reward (ours)", _REWARD, PAPERS),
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
        runs, others = ([scores[column] for scores in by_seed[x]] for x in (label, other))
        gain, _ = gain_over(runs, others)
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


def _short(label: str) -> str:
    return label.rpartition(" w/ ")[2]
