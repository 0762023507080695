"""Figures 5, 9, 10 and 11: the concept vectors' orientation and magnitude, and the deltas."""

from itertools import cycle
from pathlib import Path

import numpy as np

from motionlens.core.modirect import DOMAINS, OOD, SOURCE
from motionlens.report.style import method_colours
from motionlens.studies.diagnosis import drawing
from motionlens.studies.diagnosis.concept_tables import alignment
from motionlens.studies.diagnosis.findings import Findings, Measured
from motionlens.studies.diagnosis.perception_tables import CONSTRUCTIONS

_OF_DOMAINS = ("black", drawing.GREEN, drawing.PINK, drawing.RED)
_DASHES = ("solid", "dashed", "dashdot", "dotted")


def figure5(found: Findings, stem: Path) -> None:
    with drawing.noted_figure(found, stem, 7, 2.7) as canvas:
        gap, orientation, magnitude = canvas.subplots(1, 3)
        gaps = {x.tuning: [x.binding(domain)[2] for domain in DOMAINS] for x in found.tuned}
        drawing.draw_bars(gap, DOMAINS, gaps, method_colours(x.spec.label for x in found.tuned))
        gap.axhline(0, color="black", linewidth=0.8)
        gap.tick_params("x", labelsize=8)
        gap.set(title="(a) Binding gap", ylabel="Probe less answer (points)")
        gap.margins(y=0.25)  # room for the legend
        if gaps:
            gap.legend(fontsize=7, loc="upper left")

        colours = method_colours(model.spec.label for model in found.models)
        for model, colour, dashes in zip(found.models, colours, cycle(_DASHES), strict=False):
            cosines = [alignment(model, layer) for layer in model.layers]
            drawing.draw_curve(orientation, cosines, colour, model.tuning, linestyle=dashes)
        orientation.set(title="(b) Orientation", ylabel="Cosine across domains")
        orientation.set_ylim(orientation.get_ylim()[0] - 0.3, 1)  # room for the legend
        orientation.legend(fontsize=7, loc="lower right")

        model = found.plain
        for domain, colour, dashes in zip(DOMAINS, _OF_DOMAINS, _DASHES, strict=True):
            norms = [model.magnitude(domain, layer) for layer in model.layers]
            drawing.draw_curve(magnitude, norms, colour, domain, linestyle=dashes)
        title = f"(c) Magnitude, {model.spec.experiment}"
        magnitude.set(title=title, ylabel="Norm", ylim=(0, None))
        magnitude.legend(fontsize=7, loc="upper left")


def figure9(found: Findings, stem: Path) -> None:
    """Draw the magnitude ratios as lines, not the paper's heat map, so that the intervals show."""
    with drawing.noted_figure(found, stem, 3.4 if len(found.models) < 2 else 7, 2.6) as canvas:
        panels = canvas.subplots(1, max(1, len(found.models)), sharey=True, squeeze=False)[0]
        for axes, model in zip(panels, found.models, strict=False):
            for domain, colour, dashes in zip(OOD, _OF_DOMAINS[1:], _DASHES[1:], strict=True):
                ratios = [model.relative_magnitude(domain, layer) for layer in model.layers]
                drawing.draw_curve(axes, ratios, colour, domain, linestyle=dashes)
            axes.axhline(1, color="black", linewidth=0.8, label=SOURCE)
            axes.set_title(model.spec.label)
        panels[0].set(ylabel="Magnitude over P-Syn's", ylim=(0, None))
        lines = panels[0].lines
        canvas.legend(
            handles=lines, loc="outside upper center", ncols=4, fontsize=8, columnspacing=1
        )


def figure10(found: Findings, stem: Path) -> None:
    model = found.untuned
    with drawing.noted_figure(found, stem, 3.4, 3.3, "bars span the domains") as canvas:
        axes = canvas.subplots()
        styles = zip(
            CONSTRUCTIONS,
            (drawing.GREY, drawing.PINK, drawing.ORANGE, drawing.BLUE, drawing.GREEN),
            "vsDo+",
            strict=True,
        )
        for name, colour, marker in styles:
            x, across = _span(model, "identity", name)
            y, along = _span(model, "direction", name)
            axes.errorbar(x, y, along, across, marker, color=colour, linewidth=0.8, label=name)
        drawing.as_accuracy(axes)
        axes.set(xlim=(0, 100), xlabel=f"Identity (%), after the projector\nof {model.spec.label}")
        canvas.legend(loc="outside upper center", ncols=3, fontsize=8, columnspacing=1)


def _span(model: Measured, target: str, construction: str) -> tuple[float, list[list[float]]]:
    """Return the mean over the domains, and how far they reach below and above it."""
    values = np.array([model(target, x, "projector", variant=construction).value for x in DOMAINS])
    mean = values.mean()
    return mean, [[abs(mean - values.min())], [abs(values.max() - mean)]]


def figure11(found: Findings, stem: Path) -> None:
    backbones = list(dict.fromkeys(model.spec.backbone for model in found.models))
    with drawing.noted_figure(found, stem, 3.4 if len(backbones) < 2 else 7, 2.6) as canvas:
        panels = canvas.subplots(1, max(1, len(backbones)), sharey=True, squeeze=False)[0]
        for axes, backbone in zip(panels, backbones, strict=False):
            layer = found.layer(backbone)
            ratios = {
                model.tuning: [model.relative_magnitude(domain, layer) for domain in OOD]
                for model in found.models
                if model.spec.backbone == backbone
            }
            drawing.draw_bars(
                axes, OOD, ratios, method_colours(f"{backbone} w/ {x}" for x in ratios)
            )
            axes.axhline(1, color="black", linestyle="dashed", linewidth=0.8)
            axes.set_title(f"{backbone}, layer {layer}" if layer else backbone)
        panels[0].set(ylabel="Magnitude over P-Syn's", ylim=(0, None))
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
