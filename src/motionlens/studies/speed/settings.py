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
    """The number of videos in each case that reads files. `clips.shown` sets the frames that the
    model sees of each.
    """
    max_new_tokens: int = Field(default=128, gt=0, le=4096)
    """The number of tokens in a trace, and in the longest reply."""
    probe_rows: int = Field(default=184, ge=8, le=100_000)
    """The number of samples that a probe is fitted on. The default is that of the laptop scale's
    diagnosis.
    """
    repeats: int = Field(default=3, ge=1, le=100)
    """How often each side of a comparison is timed."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """The precision of both sides. Rounding to bfloat16 would hide a wrong result, so the sides
    must first agree in float32, on two videos. Probes always run in float32.
    """
    random: Literal["256M", "2.2B"] | None = None
    """Runs SmolVLM2 of this size with random weights, which needs no download. With `null`, the
    top-level `model` runs, and must be a SmolVLM.
    """


class Benchmark(Speed):
    """The benchmark's work, with what it takes from the settings of the model and the clips."""

    name: str  # of the model
    frame_size: int | None
    clips: Geometry


class SpeedSettings(Settings):
    speed: Speed = Speed()
    """[The speed benchmark](docs/speed.md), which times our fast paths against plain code."""
