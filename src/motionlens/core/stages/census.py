"""The stages of the census of instruction data."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from motionlens.core.model_settings import Precision, Served
from motionlens.core.section import Section, later
from motionlens.core.stages.base import Stage

# Ours: the paper states the criterion (appendix D.1.1), but not its prompt.
_PROMPT = """\
Below are a question about a video and its correct answer.

Question: {question}
Answer: {answer}

To give this answer, must one see in which direction something or the camera moves? \
It does not count if a word such as left, right, up or down only tells where something is, \
names a hand or a side, or is part of a phrase such as "right away", "close up" or "set up".
Reply with Yes or No alone."""


class MatchKeywords(Stage):
    """`name` is a key of catalogue.INSTRUCTIONS."""

    product = "pairs.parquet"
    kind: Literal["matches"] = "matches"
    dataset: Path
    keywords: tuple[str, ...]


class DrawSample(Stage):
    product = "pairs.parquet"
    kind: Literal["sample"] = "sample"
    pairs: Path
    size: int
    seed: int


class ImportLabels(Stage):
    product = "pairs.parquet"
    kind: Literal["labels"] = "labels"
    pairs: Path
    labels: Path


class Judge(Stage):
    product = "pairs.parquet"
    pairs: Path
    prompt: str = _PROMPT
    max_new_tokens: int


class JudgeServed(Judge):
    kind: Literal["servedjudge"] = "servedjudge"
    version: int = 2
    served: Served
    generation: int = later(0)  # how often the server has changed its model


class JudgeLocally(Judge):
    kind: Literal["localjudge"] = "localjudge"
    model: Path
    precision: Precision


CensusStage = MatchKeywords | DrawSample | ImportLabels | JudgeServed | JudgeLocally


class Counted(Section):
    """What there is of one dataset. The report's `absent` says why the rest is missing."""

    name: str
    stand_in: bool = False
    matches: Path | None = None
    sample: Path | None = None
    judged: Path | None = None
    published: dict[str, float] = Field(default_factory=dict)  # by column


class CensusResults(Section):
    datasets: tuple[Counted, ...]
    judge: str | None = None  # its name
