"""The stages of Motion-o. Its supervised tuning and its evaluation are Train and Evaluate."""

from pathlib import Path
from typing import Literal

from motionlens.core.example import Decoder
from motionlens.core.motion_o import Gspo, Mix, Tags, Task
from motionlens.core.section import later
from motionlens.core.settings import Geometry
from motionlens.core.stages.base import Stage
from motionlens.core.stages.models import ModelStage

STGR_FORMAT = "stgr/1"


class MakeStories(Stage):
    product = "examples.parquet"
    kind: Literal["stories"] = "stories"
    use: Literal["sft", "gspo", "validation", "test"]  # each has its own clips
    count: int
    objects: int
    turning: float
    brief: bool
    clips: Geometry
    seed: int
    tags: bool = later(True)  # whether its traces have them


class Reinforce(ModelStage):
    product = "adapter"
    kind: Literal["gspo"] = "gspo"
    features: Path | None
    adapter: Path  # where it starts, and the reference of its KL term
    recipe: Gspo
    seed: int


class ReadStgr(Stage):
    product = "rows.parquet"
    kind: Literal["stgr"] = "stgr"
    name: Literal["SFT", "RL"]
    dataset: Path
    tasks: tuple[Task, ...]
    decoder: Decoder
    leave_out_bad_media: bool
    leave_out_bad_rows: bool


class Densify(Stage):
    product = "rows.parquet"
    kind: Literal["dense"] = "dense"
    rows: Path
    dataset: Path  # SA-V
    stride: float
    leave_out_bad_media: bool


class MixStgr(Stage):
    product = "examples.parquet"
    kind: Literal["mix"] = "mix"
    version: int = 2
    rows: Path
    use: Literal["sft", "gspo", "test"]
    mix: Mix
    tags: Tags | None  # what its prompts ask for, if for a trace. A test's truth always has tags
    split: tuple[float, int]  # the share of the videos that is held out, and its seed
    frames: int
    pixels: int
    decoder: Decoder
    seed: int


class Instruct(Stage):
    """A benchmark's questions, after the description of a trace."""

    product = "examples.parquet"
    kind: Literal["instructed"] = "instructed"
    examples: Path
    tags: Tags
    share: float  # of its videos
    seed: int


class PairAnswers(Stage):
    """A model's answers to V-STaR's `what`, each beside the true one, for the judge."""

    product = "pairs.parquet"
    kind: Literal["answers"] = "answers"
    examples: Path
    records: Path


# Ours. V-STaR's has the same four grades, of which the upper two are right.
GRADING = """\
Grade an answer to a question about a video, by how near its meaning is to the true answer.

Question: {question}
{answer}

0: unrelated or contrary. 1: related, but it misses the point. 2: right, though less exact. 3: the \
same meaning.
Reply with the digit alone."""

TraceStage = MakeStories | ReadStgr | Densify | MixStgr | Instruct | PairAnswers
