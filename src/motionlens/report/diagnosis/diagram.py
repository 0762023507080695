"""Figure 6: DeltaDirect, as a diagram."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, FancyBboxPatch, Patch, Rectangle

from motionlens.report.diagnosis.drawing import BLUE, GREY, ORANGE
from motionlens.report.diagnosis.findings import Findings
from motionlens.report.style import figure

_ROLES = {GREY: "Frozen", BLUE: "Trained", ORANGE: "Used in training only"}
_WIDTH, _HEIGHT = 1.5, 0.8


class _Box(NamedTuple):
    text: str
    x: float
    y: float
    colour: str = "white"


_ENCODER, _PROJECTOR = _Box("Vision\nencoder", 2.7, 2.2, GREY), _Box("Projector", 4.7, 2.2, BLUE)
_DECODER, _ANSWER = _Box("Decoder,\nby LoRA", 6.7, 2.2, BLUE), _Box("Answer", 8.7, 2.2)
_QUESTION, _LOSS = _Box("Question", 6.7, 3.35), _Box("Next-token\nloss", 10.7, 2.2, ORANGE)
_POOL = _Box("Mean over\neach frame", 4.7, 0.9, ORANGE)
_DELTA = _Box("Next frame\nless this one", 6.7, 0.9, ORANGE)
_HEAD, _MOTION = (
    _Box("Linear head\nto (x, y)", 8.7, 0.9, ORANGE),
    _Box("Motion loss\ntimes λ", 10.7, 0.9, ORANGE),
)
_VIDEO, _TRACK = _Box("", 0.7, 2.2), _Box("True step,\nat unit length", 10.7, -0.25)
_FLOWS = (
    (_VIDEO, _ENCODER, _PROJECTOR, _DECODER, _ANSWER, _LOSS),
    (_PROJECTOR, _POOL, _DELTA, _HEAD, _MOTION),
    (_QUESTION, _DECODER),
    (_TRACK, _MOTION),
)


def figure6(_: Findings, stem: Path) -> None:
    with figure(stem, 7, 2.9) as canvas:
        axes = canvas.add_subplot(xlim=(-0.2, 11.6), ylim=(-0.8, 3.9), aspect="equal")
        axes.set_axis_off()
        for flow in _FLOWS:
            for start, end in pairwise(flow):
                _draw_arrow(axes, start, end)
        for box in dict.fromkeys(box for flow in _FLOWS for box in flow if box.text):
            corner, face = (box.x - _WIDTH / 2, box.y - _HEIGHT / 2), to_rgba(box.colour, 0.35)
            axes.add_patch(
                FancyBboxPatch(
                    corner, _WIDTH, _HEIGHT, boxstyle="round,pad=0,rounding_size=0.1", fc=face
                )
            )
            axes.text(box.x, box.y, box.text, ha="center", va="center", size=8)
        for frame in range(3):
            x, y = _VIDEO.x - 0.8 + 0.3 * frame, _VIDEO.y - 0.1 - 0.3 * frame
            axes.add_patch(Rectangle((x, y), 0.9, 0.9, fc="white", ec="black"))
            axes.add_patch(Circle((x + 0.18 + 0.27 * frame, y + 0.75), 0.1, fc=BLUE))
        roles = [Patch(fc=to_rgba(x, 0.35), ec="black", label=role) for x, role in _ROLES.items()]
        axes.legend(handles=roles, loc="lower left", fontsize=8)


def _draw_arrow(axes: Axes, start: _Box, end: _Box) -> None:
    """From edge to edge, across or along."""
    across = _WIDTH / 2 * (end.x > start.x)
    along = _HEIGHT / 2 * ((end.y > start.y) - (end.y < start.y))
    tail, tip = (start.x + across, start.y + along), (end.x - across, end.y - along)
    axes.annotate("", tip, tail, arrowprops={"arrowstyle": "-|>", "color": "black", "lw": 0.8})
