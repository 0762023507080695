"""Bar charts of the tables of accuracy."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from motionlens.core.example import by_clip, read_examples
from motionlens.core.records import read_records
from motionlens.core.stages import Report
from motionlens.datasets.clips import load_clip
from motionlens.report.samples import draw_filmstrip
from motionlens.report.style import COLOURS, figure
from motionlens.report.table import Table


def bar_chart(report: Report, table: Table, stem: Path) -> None:
    filled = table.long.dropna(subset="accuracy")
    methods, columns = filled["method"].nunique(), filled["column"].nunique()
    with figure(stem, max(7, columns * max(1.3, 0.3 * methods)), 3 + 0.1 * methods) as canvas:
        if methods:
            _draw_bars(canvas.subplots(), filled, report.scale)
            canvas.legend(loc="outside upper center", ncols=2)


def first_look(report: Report, table: Table, stem: Path) -> None:
    """The benchmark's first clip and its reversal, with the replies, beside the accuracies."""
    (row,) = report.rows
    clips = by_clip(read_examples(report.examples["P-Syn"]))
    words = read_records(row.records["P-Syn"]).query("not lettered")
    with figure(stem, 7, 3.6) as canvas:
        axes = canvas.subplot_mosaic("FB;RB", width_ratios=(2, 3))
        for place, title, (example, *_) in zip("FR", ("A clip", "Reversed"), clips, strict=False):
            draw_filmstrip(axes[place], load_clip(example.source))
            axes[place].set_title(title)
            axes[place].set_xlabel(_replies(words[words["clip"] == example.clip]), loc="left")
        _draw_bars(axes["B"], table.long, report.scale)
        axes["B"].set_title(row.label)
        axes["B"].legend(handles=axes["B"].collections[-1:], loc="upper right")


def _replies(records: pd.DataFrame) -> str:
    return "\n".join(
        f"{task.split('_')[0].capitalize()}: {answer}. It replies: {reply.strip()!a:.24}"
        for task, answer, reply in records[["task", "answer", "reply"]].to_numpy()
    )


def _draw_bars(axes: Axes, cells: pd.DataFrame, scale: str) -> None:
    chance = cells.groupby("column", sort=False)["chance"].first()
    places, width = np.arange(len(chance)), 0.8 / cells["method"].nunique()
    methods = cells.groupby("method", sort=False)
    for number, ((method, own), colour) in enumerate(zip(methods, cycle(COLOURS), strict=False)):
        bars = axes.bar(
            chance.index.get_indexer(own["column"]) - 0.4 + (number + 0.5) * width,
            own["accuracy"],
            width,
            yerr=[own["accuracy"] - own["low"], own["high"] - own["accuracy"]],
            error_kw={"linewidth": 0.8},
            color=colour,
            label=method,
        )
        axes.bar_label(bars, fmt="%.0f", padding=1, fontsize=8)
    axes.hlines(chance, places - 0.45, places + 0.45, "black", "dashed", label="Chance", lw=0.8)
    axes.set_xticks(places, [name.replace(" (", "\n(") for name in chance.index])
    axes.set(ylim=(0, 108), ylabel=f"Accuracy (%), 95% interval\n{scale} scale")
