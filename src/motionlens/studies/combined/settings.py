"""The settings of the combined experiment."""

from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from motionlens.core.modirect import DOMAINS
from motionlens.core.section import Section, require
from motionlens.settings.catalogue import VSTAR
from motionlens.settings.columns import DIRECTION_COLUMNS
from motionlens.studies.motion_o.settings import MotionOSettings


class Combined(Section):
    """DeltaDirect and flow injection, crossed with motion tags."""

    data: Literal["stories", "stgr"] = "stories"
    model: str | None = None  # None is the top-level `model`
    columns: tuple[str, ...] = DOMAINS
    motion_loss_weight: PositiveFloat = 1.0
    head_learning_rate: PositiveFloat | None = None  # of that loss; None is the SFT's
    flow_learning_rate: PositiveFloat = 0.07  # of flow injection's vectors, if the SFT has none


class CombinedSettings(MotionOSettings):
    combined: Combined = Combined()

    @model_validator(mode="after")
    def _combined_resolves(self) -> Self:
        require(self.combined.model or self.model, self.local_models, "combined", "model")
        accepted = [*DIRECTION_COLUMNS, VSTAR, "motion_o-MotionBench"]
        for column in self.combined.columns:
            require(column, accepted, "combined", "columns")
        return self
