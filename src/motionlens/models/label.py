"""The label of a folder that `motionlens repair` wrote. Needs no torch."""

from pathlib import Path
from typing import Literal

from motionlens.core.model_settings import Model
from motionlens.core.section import Section, later

LABEL = "motionlens.json"


class Label(Section):
    format: Literal["checkpoint/1"] = "checkpoint/1"
    base: Model | None  # None if the folder has whole weights
    frames: int
    run: str  # the folder of its report's stage
    converted: Path | None = later(None)  # the base's weights, if they are not as it was fetched
