"""The settings of generated clips, and of the benchmark that is made of them."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from motionlens.core.modirect import WOBBLE
from motionlens.core.section import Section, refuse, require
from motionlens.settings.catalogue import DATASETS

Split = Literal["validation", "test"]


class Geometry(Section):
    size: int = Field(default=384, ge=32, le=2048, multiple_of=2)  # pixels, appendix B.1.1
    frames: int = Field(default=8, ge=3, le=256)
    shown: int = Field(default=8, ge=2, le=256)  # how many of them a model sees, appendix A.1.1
    object_size: tuple[Annotated[float, Field(ge=0.05)], PositiveFloat] = (0.2, 0.3)
    min_displacement: float = Field(default=0.35, ge=0.05)

    @model_validator(mode="after")
    def _object_can_move(self) -> Self:
        smallest, largest = self.object_size
        if smallest > largest:
            refuse("object_size", cause="must be [smallest, largest]")
        if largest + self.min_displacement > 1 - 2 * WOBBLE:
            refuse(
                "object_size" if "object_size" in self.model_fields_set else "min_displacement",
                cause=f"an object of {largest} of the frame is too large to move by "
                f"{self.min_displacement} within it; accepted: the largest object_size and "
                f"min_displacement add up to {1 - 2 * WOBBLE} at most",
            )
        if self.shown > self.frames:
            refuse("shown", cause=f"must be at most frames ({self.frames})")
        return self


class SynBench(Section):
    scenes: int = Field(gt=0, le=1_000_000, multiple_of=2)  # a domain; each gives two clips
    control_scenes: int = Field(gt=0, multiple_of=4)  # of P-Syn, for one frame and shuffled frames
    split: Split = "test"
    seed: NonNegativeInt = 0
    pictures: Literal["packaged", "paper"] = "packaged"  # paper: Places365 and COCO

    @model_validator(mode="after")
    def _controls_are_a_subset(self) -> Self:
        if self.control_scenes > self.scenes:
            refuse("control_scenes", cause=f"must be at most scenes ({self.scenes})")
        return self


class Description(Section):
    """A clip that models describe in their own words."""

    dataset: str
    prompt: str
    video: str | None = None  # the end of its path in the dataset
    start: NonNegativeFloat | None = None
    end: NonNegativeFloat | None = None
    max_new_tokens: int = Field(default=1024, gt=0)  # appendix A.2

    @model_validator(mode="after")
    def _dataset_is_known(self) -> Self:
        require(self.dataset, DATASETS, "dataset")
        return self
