"""Diagrams of labelled boxes, joined by arrows."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyBboxPatch, Patch

_WIDTH, _HEIGHT = 1.5, 0.8
_SHADE = 0.35


class Node(NamedTuple):
    text: str  # with none, arrows begin here and the caller draws the rest
    x: float
    y: float
    colour: str = "white"


def draw_flows(axes: Axes, flows: Sequence[Sequence[Node]], roles: Mapping[str, str]) -> None:
    """Draw each flow as boxes joined by arrows. `roles` says what each colour means."""
    axes.set_axis_off()
    for flow in flows:
        for start, end in pairwise(flow):
            _draw_arrow(axes, start, end)
    for node in dict.fromkeys(node for flow in flows for node in flow if node.text):
        corner, face = (node.x - _WIDTH / 2, node.y - _HEIGHT / 2), to_rgba(node.colour, _SHADE)
        style = "round,pad=0,rounding_size=0.1"
        axes.add_patch(FancyBboxPatch(corner, _WIDTH, _HEIGHT, boxstyle=style, fc=face))
        axes.text(node.x, node.y, node.text, ha="center", va="center", size=8)
    keys = [Patch(fc=to_rgba(x, _SHADE), ec="black", label=role) for x, role in roles.items()]
    axes.legend(handles=keys, loc="lower left", fontsize=8)


def _draw_arrow(axes: Axes, start: Node, end: Node) -> None:
    """Draw an arrow between two boxes' edges: rightward if it can, or else vertically."""
    across = _WIDTH / 2 * (end.x > start.x)
    along = _HEIGHT / 2 * ((end.y > start.y) - (end.y < start.y)) * (not across)
    tail, tip = (start.x + across, start.y + along), (end.x - across, end.y - along)
    axes.annotate("", tip, tail, arrowprops={"arrowstyle": "-|>", "color": "black", "lw": 0.8})
