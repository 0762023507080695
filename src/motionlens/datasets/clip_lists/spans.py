"""What a model remembers of the listed clips that it was trained on."""

from typing import Literal

from motionlens.core.section import Section

Part = Literal["all", "training", "held_out", "probed"]

TRAINED_ON = "trained_on"  # the task of its clips whose shot the model has seen
QUESTION = "question"  # the task of its clips that have a question of their own
HELD_OUT = 0.3  # of a clip list's shots

# The tasks of a clip that has no label. It is mirrored along each axis.
AS_IT_IS, REVERSED, FROZEN = "as_it_is", "reversed", "frozen"
MIRRORED = {"x": "mirrored_sideways", "y": "mirrored_upside_down"}


class Span(Section):
    """A part of a video, which is known by its content."""

    video: str  # the digest of its file
    start: float | None
    end: float | None
    direction: str
    sketch: str  # of its frames, by which it is known in another file
