"""What Motion-o's tables share: from each method's scores to cells with intervals and tests."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import stdev
from typing import Any

import numpy as np
import pandas as pd

from motionlens.core.records import read_records
from motionlens.evaluation.statistics import (
    Estimate,
    accuracy,
    average,
    paired_gain,
    spread_of_gain,
    with_seeds,
)
from motionlens.motion.traces import as_fractions
from motionlens.report.stage import Report, Row
from motionlens.report.table import Table

Scores = dict[str, pd.Series]  # by column, as fractions; each is indexed by scene

FEWEST_SCENES = 2  # that a cell needs, for its interval

_VALUE = ("scenes", "questions", "value", "low", "high")
_GAIN = ("gain", "gain_low", "gain_high", "p_value")


def by_column(found: Iterable[tuple[str, str, float]]) -> Scores:
    """Group (scene, column, score) triples by column."""
    table = pd.DataFrame(found, columns=["scene", "column", "value"]).set_index("scene")
    return {str(x): rows["value"].astype(float) for x, rows in table.groupby("column", sort=False)}


def traces_of(row: Row, name: str) -> dict[str, str]:
    """Read the traces of a row's first seed."""
    return read_traces(row.records[name])


def gain_over(runs: Sequence[pd.Series], others: Sequence[pd.Series]) -> tuple[Estimate, float]:
    """Estimate the paired gain of some runs over others, and give its two-sided p-value.

    Each run has the scores of one seed. With several, the interval and the test cover the seeds.
    """
    gain, p_value = paired_gain([_mean(runs)], [_mean(others)])
    if len(runs) == 1:
        return gain, p_value
    ours, theirs = ({at: run.mean() for at, run in enumerate(x)} for x in (runs, others))
    return with_seeds(gain, runs[0].index.nunique(), spread_of_gain(ours, theirs), len(runs))


def read_traces(file: Path) -> dict[str, str]:
    """Read a file of records as its traces, by example, with their boxes as fractions."""
    records = read_records(file)[["example", "reply", "box_units"]]
    return {example: as_fractions(reply, units) for example, reply, units in records.to_numpy()}


def tabulate(
    report: Report,
    title: str,
    scores: Mapping[str, Scores],
    columns: Sequence[str],
    notes: Sequence[str] = (),
    unbounded: Collection[str] = (),
    counts: Collection[str] = (),
    by_seed: Mapping[str, Sequence[Scores]] | None = None,
) -> Table:
    """Tabulate `columns` in percent, but for `counts`. The long form has every score.

    `by_seed` has further rows, each with a run for each seed. Such a row shows their mean, and the
    interval and the test of its gain cover the seeds too.
    """
    rows, cells = {row.label: row for row in report.rows}, []
    runs = {label: [measured] for label, measured in scores.items()} | dict(by_seed or {})
    for label, (measured, *_) in runs.items():
        row = rows.get(label)
        parent, published = (row.parent, row.published) if row else ("", {})
        for column in dict.fromkeys([*columns, *measured]):
            cell = {"scale": report.scale, "method": label, "column": column, "parent": parent}
            if column in measured:
                ours = [run[column] for run in runs[label]]
                theirs = [run[column] for run in runs.get(parent or "", ()) if column in run]
                unit = 1 if column in counts else 100
                is_unbounded = column in (*unbounded, *counts)
                cell |= _cell(ours, theirs, is_unbounded, unit)
            cells.append(cell | {"published": published.get(column)})
    fields = ["scale", "method", "column", *_VALUE, "parent", *_GAIN, "published"]
    fields += ["seeds", "spread"] if by_seed else []
    long = pd.DataFrame(cells, columns=fields).astype(dict.fromkeys(_VALUE[:2], "Int64"))
    wide = long.pivot(index="method", columns="column", values="value").astype(float)
    wide = wide.reindex(index=list(runs), columns=list(columns))
    return Table(
        f"{title}, at {report.scale} scale.",
        wide.rename_axis(index="method", columns=None).reset_index(),
        long.round(4),
        (*notes, *report.footnotes()),
        scores=tuple(column for column in columns if column not in counts),
    )


def _cell(
    runs: Sequence[pd.Series], parents: Sequence[pd.Series], unbounded: bool, unit: int
) -> dict[str, Any]:
    values = _mean(runs)
    if values.index.nunique() < FEWEST_SCENES or values.isna().any():
        return {}
    estimate = average([values]) if unbounded else _share(runs)
    numbers = [values.index.nunique(), len(values), *(unit * bound for bound in estimate)]
    if parents and all(x.index.equals(values.index) and x.notna().all() for x in parents):
        gain, p_value = gain_over(runs, parents)
        numbers += [*(unit * bound for bound in gain), p_value]
    cell = dict(zip((*_VALUE, *_GAIN), numbers, strict=False))
    if len(runs) > 1:
        cell |= {"seeds": len(runs), "spread": unit * stdev(run.mean() for run in runs)}
    return cell


def _share(runs: Sequence[pd.Series]) -> Estimate:
    """Estimate the mean of scores that lie between 0 and 1."""
    if all(run.isin([0, 1]).all() for run in runs):
        return accuracy([_mean(runs)])
    # Partial credit, such as an IoU, varies far less than the interval of an accuracy assumes.
    value, low, high = average([_mean(runs)])
    return Estimate(value, max(low, 0), min(high, 1))


def _mean(runs: Sequence[pd.Series]) -> pd.Series:
    return pd.Series(np.mean([run.to_numpy(float) for run in runs], axis=0), runs[0].index)
