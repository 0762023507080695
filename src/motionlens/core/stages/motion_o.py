"""The stages of Motion-o. Its supervised tuning and its evaluation are Train and Evaluate."""

from pathlib import Path
from typing import Literal

from motionlens.core.motion_o import Gspo
from motionlens.core.settings import Geometry
from motionlens.core.stages.base import Stage
from motionlens.core.stages.models import ModelStage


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


class Reinforce(ModelStage):
    product = "adapter"
    kind: Literal["gspo"] = "gspo"
    features: Path | None
    adapter: Path  # where it starts, and the reference of its KL term
    recipe: Gspo
    seed: int
