"""Tables of accuracy: Table 1, its controls and the first look. Functions of Records alone."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from motionlens.core.modirect import DOMAINS
from motionlens.core.records import read_records
from motionlens.core.stages import Report, Row
from motionlens.evaluation.scoring import both_ways, score
from motionlens.evaluation.statistics import accuracy, paired_gain
from motionlens.report.table import Table

CHANCE = "Random Chance"
AVERAGE = "SynBench Avg."

# From a method's verdicts, by the name of their examples, to the strata that a cell averages.
Column = Callable[[Mapping[str, pd.DataFrame]], list[pd.DataFrame]]


def _task(task: str, *names: str) -> Column:
    return lambda verdicts: [verdicts[name][verdicts[name]["task"] == task] for name in names]


_DIRECTION = _task("direction_mcq4", "P-Syn")
_FIRST_LOOK: dict[str, Column] = {
    "Colour (word)": _task("colour_word", "P-Syn"),
    "Colour (letter)": _task("colour_mcq", "P-Syn"),
    "Direction (word)": _task("direction_word", "P-Syn"),
    "Direction (letter)": _DIRECTION,
}


def table1(report: Report) -> Table:
    columns = {domain: _task("direction_mcq4", domain) for domain in DOMAINS}
    columns[AVERAGE] = _task("direction_mcq4", *DOMAINS)
    return _table(report, "Table 1. Direction of motion on MoDirect-SynBench", columns)


def controls(report: Report) -> Table:
    columns = _FIRST_LOOK | {
        "Reversed pairs": lambda verdicts: list(map(both_ways, _DIRECTION(verdicts))),
        "One frame": _task("one_frame", "order_controls"),
        "Shuffled frames": _task("shuffled_frames", "order_controls"),
    }
    return _table(report, "Controls on P-Syn", columns)


def blindness(report: Report) -> Table:
    return _table(report, "The untuned model on P-Syn", _FIRST_LOOK)


def _table(report: Report, title: str, columns: Mapping[str, Column]) -> Table:
    long = pd.DataFrame(_cells(report, columns))
    wide = long.pivot_table("accuracy", "method", "column", sort=False)
    wide.loc[CHANCE] = long.groupby("column")["chance"].first()
    wide = wide.loc[[CHANCE, *(row.label for row in report.rows)], list(columns)]
    basis = "generated replies" if report.score_by == "reply" else "option scores"
    worst = long.loc[long["unparsed"].idxmax()]
    unparsed = (
        f"Unparsed replies count as wrong. Their share is at most {worst['unparsed']:.1f}% "
        f"({worst['method']}, {worst['column']})."
    )
    return Table(
        f"{title}: accuracy (%) of the {basis}, at {report.scale} scale.",
        wide.rename_axis(index="method", columns=None).reset_index(),
        long.round(2).assign(p_value=long["p_value"].round(4)),
        (unparsed if worst["unparsed"] else "Every reply was parsed.",),
    )


def _cells(report: Report, columns: Mapping[str, Column]) -> Iterator[dict[str, Any]]:
    verdicts = {row.label: _verdicts(row) for row in report.rows}

    def strata(method: str, column: str, verdict: str) -> list[pd.Series]:
        return [each.set_index("scene")[verdict] for each in columns[column](verdicts[method])]

    for row in report.rows:
        for column in columns:
            own = strata(row.label, column, report.score_by)
            value, low, high = accuracy(own)
            cell = {
                "scale": report.scale,
                "method": row.label,
                "column": column,
                "scenes": sum(stratum.index.nunique() for stratum in own),
                "questions": sum(map(len, own)),
                "correct": int(sum(stratum.sum() for stratum in own)),
                "accuracy": 100 * value,
                "low": 100 * low,
                "high": 100 * high,
            }
            for verdict, name in _SHARES.items():
                means = [stratum.mean() for stratum in strata(row.label, column, verdict)]
                cell[name] = 100 * sum(means) / len(means)
            against = strata(row.parent, column, report.score_by) if row.parent else None
            yield cell | {"parent": row.parent} | _gain(own, against) | _published(row, column)


_SHARES = {
    "chance": "chance",
    "reply": "by_reply",
    "option_scores": "by_option_scores",
    "unparsed": "unparsed",
}


def _verdicts(row: Row) -> dict[str, pd.DataFrame]:
    return {name: score(read_records(file)) for name, file in row.records.items()}


def _gain(own: list[pd.Series], parent: list[pd.Series] | None) -> dict[str, float]:
    keys = ("gain", "gain_low", "gain_high", "p_value")
    if parent is None:
        return dict.fromkeys(keys, float("nan"))
    gain, p_value = paired_gain(own, parent)
    return dict(zip(keys, [*(100 * bound for bound in gain), p_value], strict=True))


def _published(row: Row, column: str) -> dict[str, Any]:
    value = row.published.get(column)
    return {"published_method": None if value is None else row.published_as, "published": value}
