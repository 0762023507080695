"""The units in which a stage states its work, for sharding and for `motionlens plan`."""

from math import ceil
from pathlib import Path
from typing import NamedTuple

# Appendix A.3.1 of arXiv 2605.22823: about 7 hours on 6 A6000s, for 100,000 clips of 8 frames.
TRAINING_SECONDS_A_FRAME = 7 * 6 * 3600 / (100_000 * 8)
PAPERS_BILLIONS = 7  # of weights
FORWARD_PASS = "a forward pass as a third of the paper's training; not measured"


class Size(NamedTuple):
    clips: int
    questions: int
    frames: int  # of a clip

    def times(self, factor: float) -> "Size":
        return Size(ceil(factor * self.clips), ceil(factor * self.questions), self.frames)


class Cost(NamedTuple):
    amount: float
    basis: str  # what the estimate rests on
    is_cache: bool = False  # whether it counts towards cache_gb


class GpuWork(NamedTuple):
    model: Path
    size: Size
    seconds_a_frame: float  # a guess, until a job of the kind has run this model here
    basis: str
