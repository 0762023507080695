"""What a kind of motion declares: its questions, with their scenes, wordings and symmetries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from motionlens.kinds.props import Props
from motionlens.synth.world import World

Totals = Mapping[str, float]  # how much of a clip's optical flow is in each channel


class Wording(NamedTuple):
    """Ways to ask, and ways to name the classes. {0} and {1} stand for the first two objects."""

    questions: Sequence[str]
    vocabularies: Sequence[Sequence[str]]  # each names the classes in order; the first is plainest


@dataclass(frozen=True)
class Question:
    name: str
    classes: tuple[str, ...]
    # It draws a scene of a class. With equal props, every class must give the same middle frame.
    draw: Callable[[Props, str], World]
    train: Wording
    validation: Wording
    test: Wording
    reversal_swaps: Sequence[tuple[str, str]] = ()  # other classes stay as they are
    mirror_swaps: Sequence[tuple[str, str]] = ()  # from left to right
    frozen: str | None = None  # the class of a frozen clip, if one fits
    by_flow: Callable[[Totals, str], float] | None = None  # how well flow alone supports a class
    fewest_frames: int = 2  # that can show the answer; a model gets at least so many
    practice: float = 1  # its share of the training scenes, beside the other questions'
    needs_detail: bool = False  # whether a uniform ground would hide the answer
    # Where a probe can read the class. The frames alone cannot say which object a question means.
    probed_in: Sequence[Literal["frames", "readout"]] = ("frames", "readout")

    def reversed(self, answer: str) -> str:
        return _swapped(answer, self.reversal_swaps)

    def mirrored(self, answer: str) -> str:
        return _swapped(answer, self.mirror_swaps)


class Kind(NamedTuple):
    title: str  # of its column
    questions: Sequence[Question]
    place: int = 100  # among the columns
    revision: int = 0  # raise it when you change the kind, so that old results are not reused


def channel(totals: Totals, name: str) -> float:
    """Support a class by the flow channel of its name."""
    return totals[name]


def _swapped(answer: str, swaps: Sequence[tuple[str, str]]) -> str:
    return next((b if a == answer else a for a, b in swaps if answer in (a, b)), answer)
