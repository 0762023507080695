"""The cells of a table of accuracy, each with its interval and its paired test."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from motionlens.core.records import read_records
from motionlens.core.stages import Report, Row
from motionlens.evaluation.scoring import score
from motionlens.evaluation.statistics import accuracy, paired_gain

_SHARES = {
    "chance": "chance",
    "reply": "by_reply",
    "option_scores": "by_option_scores",
    "unparsed": "unparsed",
}
_GAIN = ("gain", "gain_low", "gain_high", "p_value")
FIELDS = (
    *("scale", "method", "column", "scenes", "questions", "correct", "accuracy", "low", "high"),
    *_SHARES.values(),
    *("parent", *_GAIN, "published_method", "published"),
)

Verdicts = Mapping[str, pd.DataFrame]  # of one method, by the name of their examples


class Stratum(NamedTuple):
    examples: str
    select: Callable[[pd.DataFrame], pd.DataFrame]


Column = list[Stratum]  # a cell averages them with equal weight, and is empty if one is missing


def cells(report: Report, columns: Mapping[str, Column]) -> pd.DataFrame:
    verdicts = {row.label: _verdicts(row) for row in report.rows}
    return pd.DataFrame(
        [
            {"scale": report.scale, "method": row.label, "column": name}
            | _measure(strata, report.score_by, verdicts[row.label], verdicts.get(row.parent or ""))
            | {"parent": row.parent}
            | _published(row, name)
            for row in report.rows
            for name, strata in columns.items()
        ],
        columns=FIELDS,
    ).astype(dict.fromkeys(["scenes", "questions", "correct"], "Int64"))


def _verdicts(row: Row) -> Verdicts:
    records = {name: read_records(file) for name, file in row.records.items()}
    return {name: score(each) for name, each in records.items() if len(each)}


def _measure(
    column: Column, score_by: str, own: Verdicts, parent: Verdicts | None
) -> dict[str, Any]:
    if any(stratum.examples not in own for stratum in column):
        return {}

    def strata(verdicts: Verdicts) -> list[pd.DataFrame]:
        return [select(verdicts[name]).set_index("scene") for name, select in column]

    tables = strata(own)
    right = [table[score_by] for table in tables]
    cell: dict[str, Any] = {
        "scenes": sum(table.index.nunique() for table in tables),
        "questions": sum(map(len, tables)),
        "correct": round(sum(each.sum() for each in right)),
    }
    cell |= zip(("accuracy", "low", "high"), (100 * x for x in accuracy(right)), strict=True)
    for verdict, name in _SHARES.items():
        cell[name] = 100 * sum(table[verdict].mean() for table in tables) / len(tables)
    if parent:
        gain, p_value = paired_gain(right, [table[score_by] for table in strata(parent)])
        cell |= zip(_GAIN, [*(100 * bound for bound in gain), p_value], strict=True)
    return cell


def _published(row: Row, column: str) -> dict[str, Any]:
    value = row.published.get(column)
    return {"published_method": None if value is None else row.published_as, "published": value}
