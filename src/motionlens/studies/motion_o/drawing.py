"""A trace drawn on its frames: its boxes, and an arrow for each tag."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Circle, Rectangle

from motionlens.motion.descriptors import COMPASS
from motionlens.motion.traces import Claim, Trace, words_of
from motionlens.report.style import COLOURS, figure
from motionlens.video.clip import Clip, sample_evenly

LINE = 0.13  # inches

_INK = COLOURS[-1]
_PANELS = 6  # at most
_ARROW = 0.15  # of the frame's shorter side


@contextmanager
def captioned(stem: Path, height: float, paragraphs: Sequence[str]) -> Iterator[Figure]:
    """Yield a figure of the page's width, which grows by its caption."""
    lines = wrapped(paragraphs)
    with figure(stem, 7, height + LINE * len(lines)) as canvas:
        write(canvas, lines)
        yield canvas


def wrapped(paragraphs: Sequence[str], width: int = 115) -> list[str]:
    printable = ("".join(x if x.isprintable() else " " for x in text) for text in paragraphs)
    return [line for text in printable for line in textwrap.wrap(text, width, max_lines=14)]


def write(canvas: FigureBase, lines: Sequence[str]) -> None:
    canvas.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7)


def draw_trace(canvas: FigureBase, clip: Clip, text: str, truth: str = "") -> None:
    """Draw a trace on the frames nearest its claims, adding the clip's ends if those are few.

    The boxes of the trace `truth` are dashed.
    """
    steps, (width, height) = Trace.parse(text).steps, clip.frame_size

    def frame_of(claim: Claim) -> int:
        return int(np.abs(np.subtract(clip.times, claim.time or 0)).argmin())

    cited = {frame_of(x) for x in steps if isinstance(x, Claim) and x.time is not None}
    frames = sorted(cited if len(cited) > 1 else {0, *cited, len(clip.times) - 1})
    frames = [frames[x] for x in sample_evenly(len(frames), min(len(frames), _PANELS))]
    panels = dict(zip(frames, canvas.subplots(1, len(frames), squeeze=False)[0], strict=True))
    for frame, axes in panels.items():
        axes.imshow(clip.frames[frame], extent=(0, width, height, 0))
        title = f"{clip.times[frame]:.1f} s"
        axes.set(title=title, xticks=[], yticks=[], frame_on=False, autoscale_on=False)

    def draw_box(claim: Claim, **style: Any) -> tuple[Axes, np.ndarray] | None:
        """Draw a claim, if its frame is shown. Return its panel and its centre."""
        if claim.time is None or frame_of(claim) not in panels or not (box := claim.boxes[0]):
            return None
        axes, (start, end) = panels[frame_of(claim)], np.reshape(box, (2, 2)) * (width, height)
        axes.add_patch(Rectangle(start, *(end - start), fill=False, **style))
        return axes, (start + end) / 2

    for step in Trace.parse(truth).steps:
        if isinstance(step, Claim):
            draw_box(step, edgecolor="white", linewidth=1.2)
            draw_box(step, edgecolor="black", linewidth=1.2, linestyle="--")
    last_seen = {}
    for step in steps:
        if isinstance(step, Claim):
            if drawn := draw_box(step, color=_INK, linewidth=1.5):
                last_seen[words_of(step.name)] = drawn
        elif step.motion and words_of(step.name) in last_seen:
            axes, (x, y) = last_seen[words_of(step.name)]
            _draw_heading(axes, x, y, step.motion.direction, _ARROW * min(width, height))


def _draw_heading(axes: Axes, x: float, y: float, direction: str | None, length: float) -> None:
    """Draw an arrow in the direction of motion, or a dot for an object at rest."""
    if direction in COMPASS:
        angle = COMPASS.index(direction) * np.pi / 4
        step = length * np.cos(angle), -length * np.sin(angle)
        axes.arrow(
            x,
            y,
            *step,
            width=length / 10,
            fc=_INK,
            ec="white",
            lw=0.4,
            clip_on=False,
            in_layout=False,
        )
    else:
        axes.add_patch(Circle((x, y), length / 6, fc=_INK, ec="white"))
