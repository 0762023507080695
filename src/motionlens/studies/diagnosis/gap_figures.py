"""Figures 2 to 4: direction can be read from the states, and does not reach the answer."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from motionlens.analysis.measures import Measure
from motionlens.core.modirect import LETTERS, SOURCE
from motionlens.studies.diagnosis import drawing
from motionlens.studies.diagnosis.findings import Findings, Measured

_FRONT = ("encoder", "projector")
_VISUAL = {
    "Stack": ("Probe of the stacked frames", drawing.GREEN, "o"),
    "Delta": ("Probe of the frames' difference", drawing.PINK, "s"),
}


def _at_readout(model: Measured, name: str, domain: str = SOURCE) -> list[Measure]:
    return [model(name, domain, "readout", layer, LETTERS) for layer in model.layers]


def _draw_points(
    axes: Axes, points: dict[str, Measure], colour: str, marker: str, label: str = "", side: int = 1
) -> None:
    values, reach = [x.value for x in points.values()], drawing.errors(list(points.values()))
    axes.errorbar(list(points), values, reach, fmt=marker, color=colour, linewidth=1, label=label)
    for place, value in enumerate(values):
        axes.annotate(
            f"{value:.0f}",
            (place, value),
            (11 * side, 1),
            textcoords="offset points",
            size=8,
            ha="center",
        )
    axes.set_xlim(-0.65, len(points) - 0.35)


def _of_frames(model: Measured) -> list[str]:
    return [name for name in reversed(model.variants("probe")) if name in _VISUAL]


def draw_layers(axes: Axes, model: Measured, domain: str = SOURCE) -> None:
    for name in _of_frames(model):
        label, colour, marker = _VISUAL[name]
        visual = [model("probe", domain, "visual", layer, name) for layer in model.layers]
        drawing.draw_curve(axes, visual, colour, label, marker=marker, markersize=2.5)
    drawing.draw_curve(
        axes, readout := _at_readout(model, "probe", domain), drawing.BLUE, "Probe of the readout"
    )
    drawing.draw_curve(
        axes, _at_readout(model, "lens", domain), drawing.ORANGE, "Logit lens", linestyle="dashed"
    )
    shuffled = np.array([measure.shuffled for measure in readout], dtype=float)
    axes.plot(model.layers, shuffled, ".", color=drawing.GREY, label="Probe of shuffled labels")


def figure2(found: Findings, stem: Path) -> None:
    model = found.untuned
    with drawing.noted_figure(found, stem, 7, 3.3) as canvas:
        before, decoder, after = canvas.subplots(1, 3, sharey=True, width_ratios=(2.4, 7, 1.1))
        for name in _of_frames(model):
            front = {x.capitalize(): model("probe", SOURCE, x, variant=name) for x in _FRONT}
            _draw_points(before, front, *_VISUAL[name][1:])
        single = {x.capitalize(): model("direction", SOURCE, x, variant="Single") for x in _FRONT}
        _draw_points(before, single, "black", "x", "Probe of one frame", side=-1)
        draw_layers(decoder, model)
        _draw_points(after, {"Answer": model.binding(SOURCE)[1]}, drawing.ORANGE, "D")
        drawing.as_accuracy(before, "Direction on P-Syn (%)")
        for axes in decoder, after:
            drawing.as_accuracy(axes, "")
        decoder.set_xlabel(f"Layer of {model.spec.label}")
        canvas.legend(loc="outside upper center", ncols=3, fontsize=8, columnspacing=1.2)


def figure3(found: Findings, stem: Path) -> None:
    labels, count = [model.spec.label for model in found.models], len(found.models)
    probes, answers = ([x.binding(SOURCE)[part] for x in found.models] for part in (0, 1))
    width, height = max(3.4, min(7, 0.8 * count)), 2.6 + 0.5 * (count > 2)
    with drawing.noted_figure(found, stem, width, height) as canvas:
        series = {"Probe of the readout": probes, "Answer": answers}
        drawing.draw_bars(axes := canvas.subplots(), labels, series, (drawing.BLUE, drawing.ORANGE))
        drawing.as_accuracy(axes, "Direction on P-Syn (%)")
        if count > 2:
            axes.set_xticks(range(count), labels, rotation=25, ha="right")
        canvas.legend(loc="outside upper center", ncols=2)


def figure4(found: Findings, stem: Path) -> None:
    with drawing.noted_figure(found, stem, 7, 2.7) as canvas:
        panels = canvas.subplots(1, len(found.models), sharey=True, squeeze=False)[0]
        for axes, model in zip(panels, found.models, strict=True):
            drawing.draw_curve(
                axes, _at_readout(model, "probe"), drawing.BLUE, "Probe of the readout"
            )
            drawing.draw_curve(
                axes, _at_readout(model, "lens"), drawing.ORANGE, "Logit lens", linestyle="dashed"
            )
            drawing.as_accuracy(axes, "Direction on P-Syn (%)" if axes is panels[0] else "")
            axes.set_title(model.spec.label)
        canvas.legend(handles=panels[0].lines[:2], loc="outside upper center", ncols=2)
