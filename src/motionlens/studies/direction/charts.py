"""Bar charts of the tables of accuracy."""

import textwrap
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from motionlens.core.example import by_clip, read_examples
from motionlens.core.flow import flow_notes
from motionlens.core.records import read_records
from motionlens.datasets.clips import load_clip
from motionlens.report.filmstrips import draw_filmstrip
from motionlens.report.stage import Report
from motionlens.report.style import COLOURS, figure
from motionlens.report.table import Table
from motionlens.studies.direction.tables import blindness


def bar_chart(report: Report, table: Table, stem: Path) -> None:
    filled = table.long.dropna(subset="accuracy")
    methods, columns = filled["method"].nunique(), filled["column"].nunique()
    with figure(stem, max(7, columns * max(1.3, 0.3 * methods)), 3 + 0.1 * methods) as canvas:
        if methods:
            _draw_bars(canvas.subplots(), filled, report.scale)
            canvas.legend(loc="outside upper center", ncols=2)
        for note in flow_notes(row.label for row in report.rows if row.reads_flow):
            canvas.supxlabel(textwrap.fill(note, 125), x=0.01, ha="left", fontsize=7)


def first_look(report: Report, table: Table, stem: Path) -> None:
    """Draw the first clip and its reversal, with the replies, beside the accuracies."""
    (row,) = report.rows
    clips = by_clip(read_examples(report.examples["P-Syn"]))
    records = read_records(row.records["P-Syn"])
    with figure(stem, 7, 3.6) as canvas:
        axes = canvas.subplot_mosaic("FB;RB", width_ratios=(2, 3))
        for place, title, (example, *_) in zip("FR", ("A clip", "Reversed"), clips, strict=False):
            draw_filmstrip(axes[place], load_clip(example.source))
            axes[place].set_title(title)
            axes[place].set_xlabel(_replies(records, example.clip), loc="left")
        _draw_bars(axes["B"], table.long, report.scale)
        axes["B"].set_title(row.label)
        axes["B"].legend(handles=axes["B"].collections[-1:], loc="upper right")


def figure1(report: Report, stem: Path) -> None:
    """Draw a clip with each model's replies, and their accuracy on colour and on direction."""
    clip = by_clip(read_examples(report.examples["P-Syn"]))[0][0]
    said = [
        f"{row.label}\n" + _replies(read_records(file), clip.clip)
        for row in report.rows
        for file in row.records.values()
    ]
    lettered = blindness(report).long.query("column.str.endswith('(letter)')")
    asked = lettered.dropna(subset="accuracy")
    by_model = asked.assign(column=asked["method"], method=asked["column"])
    notes = [line for gap in report.footnotes() for line in textwrap.wrap(gap, 125)]
    with figure(stem, 7, max(3.2, 1.6 + 0.38 * len(said)) + 0.12 * len(notes)) as canvas:
        left, right = canvas.subfigures(1, 2, squeeze=False, width_ratios=(2, 3))[0]
        draw_filmstrip(strip := left.subplots(), load_clip(clip.source))
        strip.set_xlabel("\n".join(said), loc="left", fontsize=7)
        if said:
            _draw_bars(bars := right.subplots(), by_model, report.scale)
            bars.tick_params("x", rotation=90 * (len(said) > 2))
            right.legend(loc="outside upper center", ncols=3, fontsize=7, columnspacing=1)
        canvas.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize=7)


def _replies(records: pd.DataFrame, clip: str) -> str:
    words = records[(records["clip"] == clip) & ~records["lettered"]]
    return "\n".join(
        f"{task.split('_')[0].capitalize()}: {answer}. It replies: {reply.strip()!a:.24}"
        for task, answer, reply in words[["task", "answer", "reply"]].to_numpy()
    )


def _draw_bars(axes: Axes, cells: pd.DataFrame, scale: str) -> None:
    chance = cells.groupby("column", sort=False)["chance"].first()
    places, width = np.arange(len(chance)), 0.8 / cells["method"].nunique()
    methods = cells.groupby("method", sort=False)
    for number, ((method, rows), colour) in enumerate(zip(methods, cycle(COLOURS), strict=False)):
        bars = axes.bar(
            chance.index.get_indexer(rows["column"]) - 0.4 + (number + 0.5) * width,
            rows["accuracy"],
            width,
            yerr=[rows["accuracy"] - rows["low"], rows["high"] - rows["accuracy"]],
            error_kw={"linewidth": 0.8},
            color=colour,
            label=method,
        )
        axes.bar_label(bars, fmt="%.0f", padding=1, fontsize=8)
    axes.hlines(chance, places - 0.45, places + 0.45, "black", "dashed", label="Chance", lw=0.8)
    axes.set_xticks(places, [name.replace(" (", "\n(") for name in chance.index])
    axes.set(ylim=(0, 108), ylabel=f"Accuracy (%), 95% interval\n{scale} scale")
