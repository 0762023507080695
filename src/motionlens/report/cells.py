"""The cells of a table of accuracy, each with its interval and its paired test."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from statistics import stdev
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from motionlens.core.marks import frames_read
from motionlens.core.records import read_records
from motionlens.evaluation.balance import (
    balanced_accuracy,
    balanced_gain,
    class_weights,
    favourite_accuracy,
)
from motionlens.evaluation.scoring import score
from motionlens.evaluation.statistics import accuracy, paired_gain, spread_of_gain
from motionlens.report.stage import Report, Row
from motionlens.settings.columns import is_description

_SHARES = {
    "chance": "chance",
    "reply": "by_reply",
    "option_scores": "by_option_scores",
    "unparsed": "unparsed",
    "cut": "cut",
}
_GAIN = ("gain", "gain_low", "gain_high", "p_value")
FIELDS = (
    *("scale", "method", "column", "scenes", "questions", "correct", "accuracy", "low", "high"),
    *_SHARES.values(),
    *("parent", *_GAIN, "published_method", "published"),
    *("seeds", "spread", "gain_spread", "p_seeds", "flow_frames"),
    *("examples", "tasks"),
)

Scored = Mapping[str, pd.DataFrame]  # of one run of a method, by the name of their examples
Runs = Mapping[int | None, Scored]  # by seed; a lone run's is None


class Stratum(NamedTuple):
    examples: str
    select: Callable[[pd.DataFrame], pd.DataFrame]
    weighs_classes: bool = False  # equally, as a user's list needs; it is then a column by itself


Column = list[Stratum]  # a cell averages them with equal weight, and is empty if one is missing


def cells(report: Report, columns: Mapping[str, Column]) -> pd.DataFrame:
    runs = {row.label: _runs(row) for row in report.rows}
    return pd.DataFrame(
        [
            {"scale": report.scale, "method": row.label, "column": name}
            | _measure(strata, report.score_by, runs[row.label], runs.get(row.parent or "", {}))
            | {"parent": row.parent, "flow_frames": frames_read(row.marks)}
            | _published(row, name)
            | _sources(strata, next(iter(runs[row.label].values())))
            for row in report.rows
            for name, strata in columns.items()
        ],
        columns=FIELDS,
    ).astype(dict.fromkeys(["scenes", "questions", "correct", "seeds", "flow_frames"], "Int64"))


def _runs(row: Row) -> Runs:
    return dict(zip(row.seeds or [None], map(_scored, [row.records, *row.reruns]), strict=True))


def _scored(files: Mapping[str, Path]) -> Scored:
    records = {name: read_records(file) for name, file in files.items()}
    return {name: score(x) for name, x in records.items() if len(x) and not is_description(name)}


def _measure(column: Column, score_by: str, method: Runs, parent: Runs) -> dict[str, Any]:
    """Compute one cell. With several seeds, a question's score is its mean over them."""
    ours, theirs = _strata(column, method), _strata(column, parent)
    if not ours:
        return {}
    tables = _mean(ours.values())
    right = [table[score_by] for table in tables]
    cell: dict[str, Any] = {
        "scenes": sum(table.index.nunique() for table in tables),
        "questions": sum(map(len, tables)),
        "correct": round(sum(each.sum() for each in right)),
    }
    for measure, name in _SHARES.items():
        cell[name] = _percent(tables, measure)
    weights = None
    if any(stratum.weighs_classes for stratum in column):
        (stratum,), (table,) = column, tables
        asked = stratum.select(method[next(iter(ours))][stratum.examples]).set_index("scene")
        weights = class_weights(asked["answer"])
        cell["chance"] = 100 * favourite_accuracy(asked, weights)
        cell |= {_SHARES[x]: _percent([table], x, weights) for x in ("reply", "option_scores")}
    estimate = accuracy(right) if weights is None else balanced_accuracy(right[0], weights)
    cell |= zip(("accuracy", "low", "high"), (100 * x for x in estimate), strict=True)
    other = [table[score_by] for table in _mean(theirs.values())]
    if other and all(x.index.equals(y.index) for x, y in zip(right, other, strict=True)):
        if weights is None:
            gain, p_value = paired_gain(right, other)
        else:
            gain, p_value = balanced_gain(right[0], other[0], weights)
        cell |= zip(_GAIN, [*(100 * bound for bound in gain), p_value], strict=True)
    elif weights is not None:
        theirs = {}  # the weights are not those of its questions
    by_seed = (
        {seed: _percent(x, score_by, weights) for seed, x in runs.items()}
        for runs in (ours, theirs)
    )
    return cell | _between_seeds(*by_seed)


def _strata(column: Column, runs: Runs) -> dict[int | None, list[pd.DataFrame]]:
    return {
        seed: [x.select(run[x.examples]).set_index("scene")[list(_SHARES)] for x in column]
        for seed, run in runs.items()
        if all(
            x.examples in run and x.select(run[x.examples])["scene"].nunique() > 1 for x in column
        )
    }


def _mean(runs: Collection[list[pd.DataFrame]]) -> list[pd.DataFrame]:
    return [
        pd.DataFrame(
            np.mean([x.to_numpy(float) for x in same], axis=0), same[0].index, list(_SHARES)
        )
        for same in zip(*runs, strict=True)
    ]


def _percent(tables: list[pd.DataFrame], measure: str, weights: np.ndarray | None = None) -> float:
    means = (x[measure].mean() if weights is None else x[measure] @ weights for x in tables)
    return float(100 * sum(means) / len(tables))


def _between_seeds(
    ours: Mapping[int | None, float], theirs: Mapping[int | None, float]
) -> dict[str, float]:
    """Compute the spread over seeds, and a t-test: paired if seeds match, else equal-variance."""
    if len(ours) < 2:
        return {}
    found = {"seeds": len(ours), "spread": stdev(ours.values())}
    if theirs:
        found["gain_spread"] = spread_of_gain(ours, theirs)
    if ours.keys() == theirs.keys():
        gains = [ours[seed] - theirs[seed] for seed in ours]
        found["p_seeds"] = stats.ttest_1samp(gains, 0).pvalue if found["gain_spread"] else np.nan
    elif theirs and found["spread"]:
        found["p_seeds"] = stats.ttest_ind(list(ours.values()), list(theirs.values())).pvalue
    return found


def _sources(column: Column, run: Scored) -> dict[str, str | None]:
    """Name the sets of examples that a cell is scored on, and the tasks that it takes of them."""
    selected = [x.select(run[x.examples]) for x in column if x.examples in run]
    # A selection that joins several questions into one score has no task.
    tasks = dict.fromkeys(task for table in selected for task in table.get("task", ()))
    examples = dict.fromkeys(x.examples for x in column)
    return {"examples": " + ".join(examples), "tasks": " + ".join(tasks) or None}


def _published(row: Row, column: str) -> dict[str, Any]:
    value = row.published.get(column)
    return {"published_method": None if value is None else row.published_as, "published": value}
