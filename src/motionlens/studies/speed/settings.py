"""The settings of the speed benchmark."""

from typing import Literal

from pydantic import Field

from motionlens.core.section import Section
from motionlens.settings.clips import Geometry
from motionlens.settings.shared import Settings

FORMAT = "speed/1"  # of the file of timings


class Speed(Section):
    """The benchmark's work."""

    videos: int = Field(default=4, ge=2, le=1000)
    max_new_tokens: int = Field(default=128, gt=0, le=4096)  # of a trace
    probe_rows: int = Field(default=184, ge=8, le=100_000)  # as in the laptop's diagnosis
    repeats: int = Field(default=3, ge=1, le=100)
    precision: Literal["float32", "bfloat16"] = "float32"  # of ours and the baseline
    random: Literal["256M", "2.2B"] | None = None  # SmolVLM2 of this size, in the place of `model`


class Benchmark(Speed):
    """The benchmark's work, with what it takes from the settings of the model and the clips."""

    name: str  # of the model
    frame_size: int | None
    clips: Geometry


class SpeedSettings(Settings):
    speed: Speed = Speed()
