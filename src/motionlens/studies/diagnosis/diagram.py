"""Figure 6: DeltaDirect, as a diagram."""

from pathlib import Path

from matplotlib.patches import Circle, Rectangle

from motionlens.report.flowchart import Node, draw_flows
from motionlens.report.style import figure
from motionlens.studies.diagnosis.drawing import BLUE, GREY, ORANGE
from motionlens.studies.diagnosis.findings import Findings

_ROLES = {GREY: "Frozen", BLUE: "Trained", ORANGE: "Used in training only"}
_ENCODER, _PROJECTOR = Node("Vision\nencoder", 2.7, 2.2, GREY), Node("Projector", 4.7, 2.2, BLUE)
_DECODER, _ANSWER = Node("Decoder,\nby LoRA", 6.7, 2.2, BLUE), Node("Answer", 8.7, 2.2)
_QUESTION, _LOSS = Node("Question", 6.7, 3.35), Node("Next-token\nloss", 10.7, 2.2, ORANGE)
_POOL = Node("Mean over\neach frame", 4.7, 0.9, ORANGE)
_DELTA = Node("Next frame\nless this one", 6.7, 0.9, ORANGE)
_HEAD = Node("Linear head\nto (x, y)", 8.7, 0.9, ORANGE)
_MOTION = Node("Motion loss\ntimes λ", 10.7, 0.9, ORANGE)
_VIDEO, _TRACK = Node("", 0.7, 2.2), Node("True step,\nat unit length", 10.7, -0.25)
_FLOWS = (
    (_VIDEO, _ENCODER, _PROJECTOR, _DECODER, _ANSWER, _LOSS),
    (_PROJECTOR, _POOL, _DELTA, _HEAD, _MOTION),
    (_QUESTION, _DECODER),
    (_TRACK, _MOTION),
)


def figure6(_: Findings, stem: Path) -> None:
    with figure(stem, 7, 2.9) as canvas:
        axes = canvas.add_subplot(xlim=(-0.2, 11.6), ylim=(-0.8, 3.9), aspect="equal")
        draw_flows(axes, _FLOWS, _ROLES)
        for frame in range(3):
            x, y = _VIDEO.x - 0.8 + 0.3 * frame, _VIDEO.y - 0.1 - 0.3 * frame
            axes.add_patch(Rectangle((x, y), 0.9, 0.9, fc="white", ec="black"))
            axes.add_patch(Circle((x + 0.18 + 0.27 * frame, y + 0.75), 0.1, fc=BLUE))
