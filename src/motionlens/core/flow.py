"""The constants and notes on optical flow that planning, reports and video readers share."""

from collections.abc import Iterable

FLOW_FRAMES = 256  # the most that it keeps of a clip
FLOW_VERSION = 2  # raise it when flow is measured otherwise: what was answered by it is asked again
FLOW_WEIGHTS = "flow.safetensors"  # in the folder of a flow repair

# What a visual token is told of the motion under it. A repair of direction has the first four.
CHANNELS = (
    *("left", "right", "up", "down", "top-left", "top-right", "bottom-left", "bottom-right"),
    *("approaching", "receding", "clockwise", "counterclockwise", "accelerating", "decelerating"),
    *("pan left", "pan right", "tilt up", "tilt down", "zoom in", "zoom out", "faster", "slower"),
)


def flow_notes(labels: Iterable[str]) -> list[str]:
    """Return a table's note on the rows that use optical flow, if it has any."""
    if not (rows := "; ".join(labels)):
        return []
    return [
        f"Ours, and not the paper's: {rows}. Optical flow reads up to {FLOW_FRAMES} frames of a "
        "clip, which may be more than a model is shown."
    ]


FLOW_LABELS = "labels were computed from optical flow"  # in the note of a clip list that has such
CIRCULAR = (
    "This is circular for a model that is given optical flow, since labels come from it too. "
    "Check them on the review page first."
)
