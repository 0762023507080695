"""What a model remembers of the listed clips that it was trained on."""

from typing import Literal

from motionlens.core.section import Section

Part = Literal["all", "training", "held_out"]

TRAINED_ON = "trained_on"  # the task of its clips whose shot the model has seen
QUESTION = "question"  # the task of its clips that have a question of their own
HELD_OUT = 0.3  # of a clip list's shots


class Span(Section):
    """A part of a video, which is known by its content."""

    video: str  # the digest of its file
    start: float | None
    end: float | None
    direction: str
    sketch: str  # of its frames, by which it is known in another file
