"""The controls of a kind of motion: a clip as one frame, reversed, mirrored and frozen.

Their answers come from the declaration. A change that leaves the answer as it was is not asked,
since a model that ignores motion would pass it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from motionlens.core.example import ClipSource
from motionlens.kinds.declaration import Question
from motionlens.synth.world import World

ONE_FRAME = "one_frame"  # the task of a scene's middle frame, shown alone


class Control(NamedTuple):
    title: str  # of its column
    change: Callable[[ClipSource], ClipSource]
    answer: Callable[[Question, str], str]  # the class of the changed clip

    def changes(self, question: Question) -> bool:
        return any(self.answer(question, name) != name for name in question.classes)


def middle_frame(source: ClipSource) -> ClipSource:
    return replace(source, sampled=3, order=(1,))


def _reversed(source: ClipSource) -> ClipSource:
    return replace(source, order=source.order[::-1])


def _mirrored(source: ClipSource) -> ClipSource:
    world = replace(World.from_json(source.locator), is_mirrored=True)
    return replace(source, locator=world.to_json())


def _frozen(source: ClipSource) -> ClipSource:
    return replace(source, order=source.order[:1] * len(source.order))


CONTROLS = {  # by task
    "reversed": Control("Reversed pairs", _reversed, Question.reversed),
    "mirrored": Control("Mirrored pairs", _mirrored, Question.mirrored),
    "frozen": Control("Frozen pairs", _frozen, lambda question, name: question.frozen or name),
}
