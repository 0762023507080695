"""The stages that fetch a model, or run it here or elsewhere."""

from pathlib import Path
from typing import Literal

from motionlens.core.files import read_json
from motionlens.core.model_settings import Assembled, Family, LmmsEval, Precision, Served
from motionlens.core.recipe import Recipe
from motionlens.core.section import later
from motionlens.core.stages.base import Stage

CHECKPOINT = "checkpoint"  # beside a model's model.json


class FetchModel(Stage):
    product = "model.json"
    kind: Literal["model"] = "model"
    checkpoint: str | None
    revision: str
    random: Family | None
    assembled: Assembled | None = later(None)

    @property
    def has_lost_its_weights(self) -> bool:
        """Whether it was fetched into the hub's cache, which has been cleared since."""
        if not self.is_built:
            return False
        files = read_json(self.output)["weights"] if (self.folder / CHECKPOINT).is_symlink() else ()
        return not all((self.folder / CHECKPOINT / x).exists() for x in (*files, "config.json"))


class LinkAdapter(Stage):
    """One that the user names."""

    product = "adapter"
    kind: Literal["adapter"] = "adapter"
    of: Path
    fingerprint: str | None = later(None)  # in stages of the first release


class ModelStage(Stage):
    """A stage that runs a model on examples."""

    model: Path
    frame_size: int | None
    precision: Precision
    examples: Path


class Sharded(ModelStage):
    """One whose clips several jobs can share out."""


class Encode(Sharded):
    product = "features"
    kind: Literal["features"] = "features"
    reuses: Path | None = later(None)  # features of the same encoder


class Train(ModelStage):
    product = "adapter"
    kind: Literal["training"] = "training"
    features: Path | None
    recipe: Recipe
    seed: int


class Asking(Sharded):
    features: Path | None
    adapter: Path | None
    max_new_tokens: int
    batch_size: int
    longest_reply: int | None = later(None)  # for one that has picked no option by then


class Evaluate(Asking):
    product = "records.parquet"
    kind: Literal["records"] = "records"
    version: int = 2


class AnswerByFlow(Stage):
    """Answers from optical flow alone, with no model."""

    product = "records.parquet"
    kind: Literal["flow"] = "flow"
    examples: Path


class TellFlow(Stage):
    """The same questions, each after a sentence on its clip's optical flow."""

    product = "examples.parquet"
    kind: Literal["told"] = "told"
    examples: Path


class AskServed(Stage):
    product = "records.parquet"
    kind: Literal["served"] = "served"
    version: int = 2
    examples: Path
    served: Served
    max_new_tokens: int
    longest_reply: int | None = later(None)
    generation: int = later(0)  # how often the server has changed its model

    @property
    def first_replies(self) -> Path:
        """Where the first release stored the replies to these questions."""
        return self.model_copy(update={"version": 1, "longest_reply": None}).folder / "replies"


class ExportTask(Stage):
    product = "task"
    kind: Literal["task"] = "task"
    examples: Path
    max_new_tokens: int


class MakeEnvironment(Stage):
    product = "venv"
    kind: Literal["environment"] = "environment"
    pins: tuple[str, ...]


class RunLmmsEval(Stage):
    product = "samples.jsonl"
    kind: Literal["lmms"] = "lmms"
    task: Path
    wrapper: LmmsEval
    environment: Path | None


class ImportReplies(Stage):
    product = "records.parquet"
    kind: Literal["replies"] = "replies"
    examples: Path
    replies: Path
    partial: bool
