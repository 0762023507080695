"""The stage that runs the speed benchmark."""

from pathlib import Path
from typing import Literal

from motionlens.core.settings import Geometry, Speed
from motionlens.core.stages.base import Stage

FORMAT = "speed/1"


class Race(Stage, Speed):
    product = "laps.json"
    kind: Literal["speed"] = "speed"
    version: int = 2
    model: Path | None  # None with `random`
    frame_size: int | None = None
    clips: Geometry
