"""The stage that runs the speed benchmark."""

from pathlib import Path
from typing import Literal

from motionlens.core.settings import Geometry, Speed
from motionlens.core.stages.base import Stage


class Race(Stage, Speed):
    product = "laps.json"
    kind: Literal["speed"] = "speed"
    model: Path
    clips: Geometry
