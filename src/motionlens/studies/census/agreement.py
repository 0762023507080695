"""Drawing Figure 7: the judge's labels against the user's."""

import textwrap
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from motionlens.evaluation.statistics import Estimate
from motionlens.report.style import COLOURS, figure
from motionlens.studies.census.judgements import Judgement, share

Counts = Counter[tuple[bool, Judgement]]  # by the user's label and the judge's

_WIDTH = 7
_NAMES = {True: "Directional", False: "Not directional", None: "Unparsed"}
_SHADES = LinearSegmentedColormap.from_list("shades", ["white", COLOURS[1]])


def draw(stem: Path, counts: Counts, note: str) -> None:
    with figure(stem, _WIDTH, 3.3) as canvas:
        rates, confusion = canvas.subplots(1, 2, width_ratios=(2, 3))
        _draw_rates(rates, counts)
        _draw_confusion(confusion, counts)
        lines = [_precision_and_recall(counts), *textwrap.wrap(note, 115)]
        canvas.supxlabel("\n".join(lines), fontsize=8)


def draw_absence(stem: Path, reason: str) -> None:
    lines = textwrap.wrap(reason, 95, break_on_hyphens=False)
    with figure(stem, _WIDTH, 0.8 + 0.16 * len(lines)) as canvas:
        canvas.text(0.5, 0.5, "\n".join(lines), ha="center", va="center")


def _labelled(counts: Counts, label: bool) -> int:
    return sum(counts[label, judgement] for judgement in _NAMES)


def _judged(counts: Counts, judgement: Judgement) -> int:
    return counts[True, judgement] + counts[False, judgement]


def _draw_rates(axes: Axes, counts: Counts) -> None:
    size = counts.total()
    by_user = share(_labelled(counts, True), size)
    by_judge = share(_judged(counts, True), size, _judged(counts, None))
    value, low, high = 100 * np.array([by_user, by_judge]).T
    bars = axes.bar(
        ["Your labels", "Model-labelled"],
        value,
        0.6,
        yerr=[value - low, high - value],
        error_kw={"linewidth": 0.8, "capsize": 3},
        color=COLOURS[:2],
    )
    axes.bar_label(bars, fmt="%.1f", padding=2)
    axes.set(title="(a) Share called directional", ylabel="Pairs (%), 95% interval")
    axes.set_ylim(0, 1.12 * high.max())


def _draw_confusion(axes: Axes, counts: Counts) -> None:
    labels = (True, False)
    judgements = [x for x in _NAMES if x is not None or _judged(counts, None)]
    shades = np.zeros((len(labels), len(judgements)))
    for row, column in np.ndindex(len(labels), len(judgements)):
        count, size = counts[labels[row], judgements[column]], _labelled(counts, labels[row])
        text = "No pairs"
        if size:
            shades[row, column] = count / size
            text = _percent(share(count, size), "\n") + f"\n{count:,} of {size:,}"
        colour = "white" if shades[row, column] > 0.8 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour)
    columns, rows = range(len(judgements)), range(len(labels))
    axes.pcolormesh(columns, rows, shades, cmap=_SHADES, vmin=0, vmax=1, ec="grey", linewidth=0.5)
    axes.invert_yaxis()
    axes.set_xticks(columns, [_NAMES[x] for x in judgements])
    axes.set_yticks(rows, [_NAMES[x].replace(" ", "\n") for x in labels])
    axes.set(title="(b) Share of each row", xlabel="Model-labelled", ylabel="Your labels")


def _precision_and_recall(counts: Counts) -> str:
    sizes = {"Precision": _judged(counts, True), "recall": _labelled(counts, True)}
    parts = [
        f"{name} {_percent(share(counts[True, True], size)) if size else 'undefined'}"
        for name, size in sizes.items()
    ]
    return f"{', '.join(parts)}. Brackets hold 95% intervals."


def _percent(estimate: Estimate, between: str = " ") -> str:
    return f"{estimate.value:.1%}{between}[{100 * estimate.low:.1f}, {100 * estimate.high:.1f}]"
