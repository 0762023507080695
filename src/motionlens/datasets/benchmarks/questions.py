"""What the readers of multiple-choice benchmarks share."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from motionlens.core.example import ClipSource, Example
from motionlens.datasets.annotations import Annotation

Text = Annotated[str, StringConstraints(min_length=1)]
Options = Annotated[list[Text], Field(min_length=2, max_length=26)]

LETTER_ONLY = "Answer with the option's letter from the given choices directly."

_LABELLED = re.compile(r"\s*(?:(?:Option|Sentence|Caption) (\w):|\(?([A-Z])[.):])\s*(\S.*?)\s*")


class Indexed(Annotation):
    """A question whose answer is the index of an option."""

    question: Text
    options: Options
    answer: int = Field(ge=0)

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        if self.answer >= len(self.options):
            raise ValueError(f"answer {self.answer} is not one of {len(self.options)} options")
        return self

    @property
    def right(self) -> str:
        return self.options[self.answer]


class Inline(Annotation):
    """A question that lists its labelled options itself. The answer is a label, or a whole line."""

    question: Text
    answer: Text

    @model_validator(mode="after")
    def _has_its_answer(self) -> Self:
        if self.right is None:
            raise ValueError(f"answer {self.answer!r} is not among the options in its question")
        return self

    @property
    def options(self) -> dict[str, str]:
        """The options by label, if the labels run from A or 1 onwards."""
        lines = filter(None, map(_LABELLED.fullmatch, self.question.splitlines()))
        found = {line[1] or line[2]: line[3] for line in lines}
        in_order = any("".join(found) == x[: len(found)] for x in (ascii_uppercase, "123456789"))
        return found if in_order else {}

    @property
    def right(self) -> str | None:
        line = _LABELLED.fullmatch(self.answer)
        return self.options.get((line[1] or line[2]) if line else self.answer.upper())

    def example(self, video: str, source: ClipSource, task: str, key: str, request: str) -> Example:
        options, wording = list(self.options.values()), f"{self.question}\n{request}"
        more = {"key": key, "wording": wording, "numbered": "1" in self.options}
        return asked(video, source, task, self.question, options, str(self.right), **more)


def lettered(options: Sequence[str], form: str = "{}. {}") -> str:
    return "\n".join(map(form.format, ascii_uppercase, options))


def asked(
    video: str,
    source: ClipSource,
    task: str,
    question: str,
    options: Sequence[str],
    answer: str,
    **more: Any,
) -> Example:
    """Build an Example, by default in the wording that lmms-eval uses for most benchmarks."""
    more.setdefault("lettered", True)
    more.setdefault("wording", f"{question}\n{lettered(options)}\n{LETTER_ONLY}")
    return Example(video, video, source, task, question, answer, tuple(options), **more)
