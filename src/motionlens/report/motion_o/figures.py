"""GSPO's reward as it trains, and one trace drawn on its frames."""

import textwrap
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle

from motionlens.core.example import read_examples
from motionlens.core.files import read_json
from motionlens.core.stages import Report
from motionlens.datasets.clips import load_clip
from motionlens.datasets.stgr import TRACED
from motionlens.motion.descriptors import COMPASS, STAT
from motionlens.motion.traces import Claim, Trace
from motionlens.report.motion_o.synthetic import replies_of
from motionlens.report.style import COLOURS, figure

_INK = COLOURS[-1]


def rewards(report: Report, stem: Path) -> None:
    """Without the grounding term, which one run lacks, so that the runs can be compared."""
    with figure(stem, 3.4, 3) as canvas:
        axes = canvas.subplots()
        for row, colour in zip(report.rows, cycle(COLOURS[1:3]), strict=False):
            logs = pd.DataFrame(read_json(row.adapter / "losses.json") if row.adapter else [])
            if "reward" in logs:
                terms = logs.set_index("step").filter(regex=r"^rewards/(?!grounding).*/mean$")
                total = terms.astype(float).dropna(how="all").sum(axis=1)
                window = total.rolling(max(2, len(total) // 5), min_periods=2, center=True)
                mean, margin = window.mean(), 1.96 * window.sem()
                axes.plot(total, ".", color=colour, alpha=0.4, markersize=3)
                axes.plot(mean, color=colour, label=row.label.partition(" w/ ")[2])
                axes.fill_between(
                    total.index, mean - margin, mean + margin, color=colour, alpha=0.2, lw=0
                )
        axes.set(
            xlabel=f"Update, at {report.scale} scale",
            ylabel="Training reward less grounding,\nrunning mean and 95% interval",
        )
        canvas.legend(loc="outside upper center", fontsize=8)


def trace(report: Report, stem: Path) -> None:
    """The last row's trace of the first held-out clip that moves, right or wrong."""
    row, examples = report.rows[-1], read_examples(report.examples["stories"])
    example = next((x for x in examples if STAT not in x.answer), examples[0])
    clip, text = load_clip(example.source), replies_of(row)[example.scene, TRACED]
    said = [
        f"Question: {example.question}",
        f"{row.label}: {text.strip()!a:.900}",
        f"Truth: {example.answer}",
    ]
    lines = [line for paragraph in said for line in textwrap.wrap(paragraph, 120)]
    with figure(stem, 7, 0.4 + min(2.6, 7 / len(clip.times)) + 0.13 * len(lines)) as canvas:
        panels = canvas.subplots(1, len(clip.times))
        for axes, frame, time in zip(panels, clip.frames, clip.times, strict=True):
            axes.imshow(frame, extent=(0, 1, 1, 0))
            axes.set(
                title=f"{time:.1f} s", xticks=[], yticks=[], frame_on=False, autoscale_on=False
            )
        last = None
        for step in Trace.parse(text).steps:
            if isinstance(step, Claim):
                if step.time is not None and (box := step.boxes[0]):
                    axes = panels[np.abs(np.subtract(clip.times, step.time)).argmin()]
                    size = box[2] - box[0], box[3] - box[1]
                    axes.add_patch(Rectangle(box[:2], *size, fill=False, color=_INK, lw=1.5))
                    last = axes, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            elif last and step.motion and step.motion.direction in COMPASS:
                (axes, x, y), angle = last, COMPASS.index(step.motion.direction) * np.pi / 4
                axes.arrow(
                    x,
                    y,
                    0.15 * np.cos(angle),
                    -0.15 * np.sin(angle),
                    width=0.012,
                    fc=_INK,
                    ec="white",
                )
        canvas.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7)
