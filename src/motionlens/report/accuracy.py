"""Tables of accuracy: which cells each has, and how it is laid out. Functions of Records alone."""

from collections.abc import Mapping, Sequence

import pandas as pd

from motionlens.core.catalogue import FINE_GRAINED, REAL_BENCH, STANDARD
from motionlens.core.columns import REAL_FOOTAGE, WORDINGS
from motionlens.core.modirect import DOMAINS
from motionlens.core.stages import Report
from motionlens.evaluation.scoring import all_right, by_question
from motionlens.report.cells import Column, Stratum, cells
from motionlens.report.notes import gaps
from motionlens.report.table import Table

CHANCE = "Random Chance"
ABLATED = {
    "table2": "Where to supervise",
    "table3": "What to supervise",
    "table32": "Where to supervise, in full",
    "table33": "The head",
    "table34": "The pooling",
    "table35": "The distance",
    "table36": "The temporal operator",
    "table37": "The weight of the motion loss",
    "table38": "LoRA's rank",
    "table39": "The number of frames",
    "table40": "Branches that stay for inference",
    "table41": "Other backbones",
}

_AVERAGE = "Overall Avg."


def task(examples: str, task: str) -> Stratum:
    return Stratum(examples, lambda verdicts: verdicts[verdicts["task"] == task])


def stratum_of(name: str) -> Stratum:
    if name in DOMAINS:
        return task(name, "direction_mcq4")
    special = {"Vinoground": all_right, "TOMATO": by_question}
    return Stratum(name, special.get(name, lambda verdicts: verdicts))


def columns_of(report: Report, names: Sequence[str], average: str = "") -> dict[str, Column]:
    """Those of `names` that the report has, and their average if it has them all."""
    columns = {name: [stratum_of(name)] for name in names if name in report.columns}
    return columns | _average(report, names, average) if average else columns


def _average(report: Report, names: Sequence[str], title: str) -> dict[str, Column]:
    return {title: list(map(stratum_of, names))} if set(names) <= set(report.columns) else {}


def direction_columns(report: Report) -> dict[str, Column]:
    return (
        columns_of(report, DOMAINS, "SynBench Avg.")
        | columns_of(report, REAL_BENCH, "RealBench Avg.")
        | _average(report, (*DOMAINS, *REAL_BENCH), _AVERAGE)
        | columns_of(report, REAL_FOOTAGE)
        | ({"Held-out wordings": [stratum_of(WORDINGS)]} if WORDINGS in report.columns else {})
    )


_DIRECTION = stratum_of("P-Syn")
_FIRST_LOOK = {
    "Colour (word)": [task("P-Syn", "colour_word")],
    "Colour (letter)": [task("P-Syn", "colour_mcq")],
    "Direction (word)": [task("P-Syn", "direction_word")],
    "Direction (letter)": [_DIRECTION],
}
CONTROLS = _FIRST_LOOK | {
    "Reversed pairs": [Stratum("P-Syn", lambda every: all_right(_DIRECTION.select(every)))],
    "One frame": [task("order_controls", "one_frame")],
    "Shuffled frames": [task("order_controls", "shuffled_frames")],
}


def table1(report: Report) -> Table:
    return table_of(report, "Table 1. Direction of motion on MoDirect", direction_columns(report))


def flow(report: Report) -> Table:
    return table_of(report, "Before and after flow injection", direction_columns(report))


def table42(report: Report) -> Table:
    return table_of(
        report, "Table 42. Direction of motion, with all baselines", direction_columns(report)
    )


def table4(report: Report) -> Table:
    columns = _average(report, STANDARD, "Standard") | _average(
        report, FINE_GRAINED, "Fine-grained"
    )
    return table_of(report, "Table 4. General video understanding", columns, chance=False)


def table43(report: Report) -> Table:
    columns = columns_of(report, STANDARD, "Standard Avg.")
    columns |= columns_of(report, FINE_GRAINED, "Fine-grained Avg.")
    return table_of(report, "Table 43. General video benchmarks", columns, chance=False)


def ablation(report: Report) -> Table:
    """The short tables have only averages, and the others each task."""
    tasks, general = (*DOMAINS, *REAL_BENCH), columns_of(report, ["MVBench"])
    averages = _average(report, DOMAINS, "SynBench Avg.") | _average(
        report, REAL_BENCH, "RealBench Avg."
    )
    columns = columns_of(report, tasks, _AVERAGE) | columns_of(report, REAL_FOOTAGE)
    if averages and report.name in ("table2", "table3", "table40"):
        columns = averages
    elif _AVERAGE not in columns:
        columns |= averages
    title = f"Table {report.name.removeprefix('table')}. {ABLATED[report.name]}"
    table = table_of(report, title, columns | general, chance=False)
    if _AVERAGE in columns and general and report.name in ("table32", "table36", "table39"):
        direction, other = table.wide[_AVERAGE], table.wide["MVBench"]
        table.wide["Harm. Mean"] = 2 * direction * other / (direction + other)
    return table


def controls(report: Report) -> Table:
    return table_of(report, "Controls on P-Syn", CONTROLS)


def blindness(report: Report) -> Table:
    return table_of(report, "The untuned model on P-Syn", _FIRST_LOOK)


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
    return Table(
        f"{title}: accuracy (%) of the {basis}, at {report.scale} scale.",
        wide.rename_axis(index="method", columns=None).reset_index(),
        long.round(2).assign(**{x: long[x].astype(float).round(4) for x in ("p_value", "p_seeds")}),
        (*_unparsed(long.dropna(subset="unparsed")), *_spreads(long), *gaps(report)),
    )


def _spreads(long: pd.DataFrame) -> list[str]:
    """Of each row's last average, or of its last column if it has none."""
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
