"""Each measured cell of Table 1 beside the published one, and whether the two agree."""

from dataclasses import replace
from math import hypot
from typing import Any

import pandas as pd

from motionlens.report.accuracy import direction_columns, table_of
from motionlens.report.stage import Report, Row
from motionlens.report.table import Table

_Z = 1.96
_ROUNDING = 0.05  # of a printed figure
_NOTE = (
    "Two figures agree if they differ by no more than their spreads together. Ours is the 95% "
    "interval over the clips and, with several seeds, 1.96 standard errors between them. Theirs is "
    "1.96 standard deviations between seeds, where they give one."
)
_SHOWN = ["method", "column", "accuracy", "low", "high", "published", "published_sd", "agrees"]


def reproduction(report: Report) -> Table:
    table = table_of(report, "Table 1, measured and as published", direction_columns(report))
    rows, long = {row.label: row for row in report.rows}, table.long.dropna(subset="published")
    is_theirs = bool(report.columns_of_the_release)
    judged = [_judge(cell, rows[cell.method], is_theirs) for cell in long.itertuples()]
    added = pd.DataFrame(judged, long.index, ["published_sd", "agrees"])
    long = long.join(added.astype({"published_sd": float}))
    return replace(table, wide=long[_SHOWN], long=long, notes=(_NOTE, *table.notes), scores=())


def _judge(cell: Any, row: Row, on_their_clips: bool) -> tuple[float | None, str]:
    """Return a cell's published standard deviation, and the verdict."""
    deviation = row.published_sd.get(cell.column)
    if pd.isna(cell.accuracy):
        return deviation, "not measured"
    if row.published_as != row.label:
        return deviation, "another model"
    if not on_their_clips:
        return deviation, "other clips"
    ours = abs((cell.high if cell.published > cell.accuracy else cell.low) - cell.accuracy)
    if pd.notna(cell.spread):
        ours = hypot(ours, _Z * cell.spread / cell.seeds**0.5)
    allowed = ours + _Z * (deviation or 0) + _ROUNDING
    return deviation, "yes" if abs(cell.accuracy - cell.published) <= allowed else "no"
