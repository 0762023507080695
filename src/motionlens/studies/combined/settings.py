"""The settings of the combined experiment."""

from typing import Literal, Self

from pydantic import model_validator

from motionlens.core.modirect import DOMAINS
from motionlens.core.section import Section, require
from motionlens.settings.catalogue import VSTAR
from motionlens.settings.columns import DIRECTION_COLUMNS
from motionlens.studies.motion_o.settings import MotionOSettings


class Combined(Section):
    """DeltaDirect crossed with motion tags."""

    data: Literal["stories", "stgr"] = "stories"
    model: str | None = None  # None is the top-level `model`
    columns: tuple[str, ...] = DOMAINS


class CombinedSettings(MotionOSettings):
    combined: Combined = Combined()

    @model_validator(mode="after")
    def _combined_resolves(self) -> Self:
        require(self.combined.model or self.model, self.local_models, "combined", "model")
        accepted = [*DIRECTION_COLUMNS, VSTAR, "motion_o-MotionBench"]
        for column in self.combined.columns:
            require(column, accepted, "combined", "columns")
        return self
