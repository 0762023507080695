"""The settings of the combined experiment."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from motionlens.core.modirect import DOMAINS
from motionlens.core.section import Section, require
from motionlens.settings.catalogue import VSTAR
from motionlens.settings.columns import DIRECTION_COLUMNS
from motionlens.studies.motion_o.settings import MotionOSettings


class Combined(Section):
    """DeltaDirect and flow injection, crossed with motion tags."""

    data: Literal["stories", "stgr"] = "stories"
    """The data that the model is tuned on, and whose held-out traces are scored: our synthetic
    `stories`, or Motion-o's `stgr`.
    """
    stories: int | None = Field(default=None, gt=0, le=1_000_000)
    """The number of stories that each row learns. With `null`, it is `motion_o.stories.sft`."""
    model: str | None = None
    """The key of the model to tune. With `null`, it is the top-level `model`."""
    columns: tuple[str, ...] = DOMAINS
    """The benchmarks that are scored besides the traces: any column of direction, `V-STaR` or
    `motion_o-MotionBench`. Direction questions are scored by the scores of their options, since
    these models reply with a trace.
    """
    motion_loss_weight: PositiveFloat = 1.0
    """The weight of the motion loss in the rows that have it. A trace has 50 times the tokens of a
    letter, and its loss is their mean. So at 0.02, the motion loss weighs as much beside a tag's
    direction as it does beside a letter in DeltaDirect.
    """
    head_learning_rate: PositiveFloat | None = None
    """The learning rate of the motion head. With `null`, it is that of the SFT recipe."""
    flow_learning_rate: PositiveFloat = 0.07
    """The learning rate of flow injection's matrix, unless the SFT recipe has flow itself."""


class CombinedSettings(MotionOSettings):
    combined: Combined = Combined()
    """[The experiment](docs/ablations.md) behind `results/combined.csv`, which crosses DeltaDirect
    and flow injection with Motion-o's motion tags.
    """

    @model_validator(mode="after")
    def _combined_resolves(self) -> Self:
        require(self.combined.model or self.model, self.local_models, "combined", "model")
        accepted = [*DIRECTION_COLUMNS, VSTAR, "motion_o-MotionBench"]
        for column in self.combined.columns:
            require(column, accepted, "combined", "columns")
        return self
