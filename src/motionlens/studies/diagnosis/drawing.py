"""Measures as lines and bars, with their intervals."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from motionlens.analysis.measures import Measure
from motionlens.core.modirect import CARDINALS
from motionlens.report.style import COLOURS, figure
from motionlens.studies.diagnosis.findings import Findings

GREY, BLUE, ORANGE, GREEN, PINK, SKY, RED = COLOURS


@contextmanager
def noted_figure(
    found: Findings, stem: Path, width: float, height: float, bars: str = "95% intervals"
) -> Iterator[Figure]:
    """Yield a figure whose foot says its scale, and what it lacks."""
    notes = [f"{found.scale.capitalize()} scale; {bars}.", *found.notes]
    lines = [line for note in notes for line in textwrap.wrap(note, round(18 * width))]
    with figure(stem, width, height + 0.12 * len(lines)) as canvas:
        canvas.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7)
        yield canvas


def errors(measures: Sequence[Measure]) -> Any:
    """Return how far each interval reaches below and above its value."""
    return np.abs([np.subtract(x.interval, x.value) for x in measures]).reshape(-1, 2).T


def draw_curve(
    axes: Axes, by_layer: Sequence[Measure], colour: str, label: str, **style: Any
) -> None:
    layers = np.arange(1, len(by_layer) + 1)
    low, high = np.reshape([measure.interval for measure in by_layer], (-1, 2)).T
    axes.plot(layers, [measure.value for measure in by_layer], color=colour, label=label, **style)
    axes.fill_between(layers, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel("Layer")


def draw_bars(
    axes: Axes,
    groups: Sequence[str],
    series: Mapping[str, Sequence[Measure]],
    colours: Sequence[str] = (GREY, BLUE, ORANGE, GREEN),
) -> None:
    places, width = np.arange(len(groups)), 0.8 / max(1, len(series))
    style: dict[str, Any] = {"align": "edge", "error_kw": {"linewidth": 0.8}}
    for at, (label, measures) in enumerate(series.items()):
        heights, lefts = [measure.value for measure in measures], places - 0.4 + at * width
        colour = colours[at % len(colours)]
        axes.bar(lefts, heights, width, yerr=errors(measures), color=colour, label=label, **style)
    axes.set_xticks(places, groups)
    axes.set_xlim(-0.6, max(1, len(groups)) - 0.4)


def as_accuracy(axes: Axes, label: str = "Direction (%)", classes: int = len(CARDINALS)) -> None:
    axes.axhline(100 / classes, color="black", linestyle="dotted", linewidth=0.8)
    axes.set(ylim=(0, 104), ylabel=label)
