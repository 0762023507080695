"""The settings of the census of instruction data (appendix D.1). docs/census.md describes them."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, StringConstraints, field_validator, model_validator

from motionlens.core.folders import UserPath
from motionlens.core.section import Section, refuse, require
from motionlens.settings.catalogue import INSTRUCTIONS
from motionlens.settings.shared import Settings

Keyword = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Census(Section):
    keywords: tuple[Keyword, ...] = Field(default=("left", "right", "up", "down"), min_length=1)
    judge: str | None = None  # a key of `models`; without one, only the keywords are counted
    judged: PositiveInt | None = 5000  # of each dataset's matches; None is all, as in the paper
    max_new_tokens: PositiveInt = 8
    seed: int = Field(default=0, ge=0)
    label_dataset: str = "llava_onevision_video"  # these two are those of appendix D.1.2
    to_label: PositiveInt = 5000
    labels: UserPath | None = None

    @field_validator("judged", mode="before")
    @classmethod
    def _all(cls, count: Any) -> Any:
        return None if count == "all" else count

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        require(self.label_dataset, INSTRUCTIONS, "label_dataset")
        if self.labels and not self.labels.is_file():
            refuse("labels", cause=f"{self.labels} is not a file")
        if self.labels and self.labels.absolute().is_relative_to(Path("results").absolute()):
            refuse("labels", cause=f"move {self.labels} out of results/, where runs replace files")
        return self


class CensusSettings(Settings):
    census: Census = Census()

    @model_validator(mode="after")
    def _judge_can_be_asked(self) -> Self:
        if (judge := self.census.judge) not in (None, *self.askable_models):
            cause = f"is no served or local model; accepted: {', '.join(self.askable_models)}"
            refuse("census", "judge", cause=f"{judge!r} {cause}")
        return self
