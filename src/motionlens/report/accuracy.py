"""Laying out a table of accuracy: its columns, its averages and its notes."""

from collections.abc import Mapping, Sequence

import pandas as pd

from motionlens.core.modirect import DOMAINS
from motionlens.evaluation.scoring import all_right, by_question
from motionlens.report.cells import Column, Stratum, cells
from motionlens.report.stage import Report
from motionlens.report.table import Table
from motionlens.settings.catalogue import REAL_BENCH
from motionlens.settings.columns import REAL_FOOTAGE, WORDINGS

CHANCE = "Random Chance"

OVERALL = "Overall Avg."

_BALANCED = (
    "On a clip list every true answer weighs the same, however many clips have it, and chance is "
    "the most that a favourite answer scores."
)


def task(examples: str, task: str) -> Stratum:
    return Stratum(examples, lambda scored: scored[scored["task"] == task])


def stratum_of(name: str) -> Stratum:
    if name in DOMAINS:
        return task(name, "direction_mcq4")
    special = {"Vinoground": all_right, "TOMATO": by_question}
    return Stratum(name, special.get(name, lambda scored: scored))


def columns_of(report: Report, names: Sequence[str], average: str = "") -> dict[str, Column]:
    """Return the columns of `names` that the report has, and their average if it has them all."""
    columns = {name: [stratum_of(name)] for name in names if name in report.columns}
    return columns | average_of(report, names, average) if average else columns


def average_of(report: Report, names: Sequence[str], title: str) -> dict[str, Column]:
    return {title: list(map(stratum_of, names))} if set(names) <= set(report.columns) else {}


def listed(examples: str, *tasks: str) -> Column:
    """Score some tasks of a user's clip list, whose classes may differ in size."""
    return [Stratum(examples, lambda x: x[x["task"].isin(tasks)], weighs_classes=True)]


def direction_columns(report: Report) -> dict[str, Column]:
    lists = [name for name, file in report.examples.items() if file.match("cliplist/*/*")]
    return (
        columns_of(report, DOMAINS, "SynBench Avg.")
        | columns_of(report, REAL_BENCH, "RealBench Avg.")
        | average_of(report, (*DOMAINS, *REAL_BENCH), OVERALL)
        | columns_of(report, REAL_FOOTAGE)
        | {name: listed(name, "direction", "reversed", "question") for name in lists}
        | ({"Held-out wordings": [stratum_of(WORDINGS)]} if WORDINGS in report.columns else {})
    )


def table_of(
    report: Report, title: str, columns: Mapping[str, Column], chance: bool = True
) -> Table:
    long = cells(report, columns)
    labels = [row.label for row in report.rows]
    wide = long.pivot(index="method", columns="column", values="accuracy")
    wide = wide.reindex(index=[CHANCE] * chance + labels, columns=list(columns)).astype(float)
    if chance:  # of the row with the most questions: people answer only some
        fullest = long.sort_values("questions", ascending=False, kind="stable")
        wide.loc[CHANCE] = fullest.groupby("column")["chance"].first().astype(float)
    basis = "generated replies" if report.score_by == "reply" else "option scores"
    has_list = any(stratum.weighs_classes for column in columns.values() for stratum in column)
    notes = [_BALANCED] * has_list + _unparsed(long.dropna(subset="unparsed"))
    return Table(
        f"{title}: accuracy (%) of the {basis}, at {report.scale} scale.",
        wide.rename_axis(index="method", columns=None).reset_index(),
        long.round(2).assign(**{x: long[x].astype(float).round(4) for x in ("p_value", "p_seeds")}),
        (*notes, *_spreads(long), *report.footnotes()),
        scores=tuple(columns),
    )


def _spreads(long: pd.DataFrame) -> list[str]:
    """Describe the spread over seeds of each row's last average, or else of its last column."""
    seeded = long.dropna(subset="spread")
    averages = seeded[seeded["column"].str.endswith("Avg.")]
    last = (averages if len(averages) else seeded).groupby("method", sort=False).tail(1)
    return [
        f"{x.method} is the mean of {x.seeds} seeds, whose SD on {x.column} is {x.spread:.1f}."
        for x in last.itertuples()
    ]


def _unparsed(filled: pd.DataFrame) -> list[str]:
    if not filled["unparsed"].any():
        return ["Every reply was parsed."] if len(filled) else []
    sentences = {
        "unparsed": "Unparsed replies count as wrong. Their share is at most",
        "cut": "Among them are those cut off before they picked an option, at most",
    }
    worst = {share: filled.loc[filled[share].idxmax()] for share in sentences}
    return [
        f"{sentences[share]} {cell[share]:.1f}% ({cell['method']}, {cell['column']})."
        for share, cell in worst.items()
        if cell[share]
    ]
