"""The stages of the census of instruction data."""

from typing import Literal

from motionlens.core.section import Section
from motionlens.core.stages.base import Stage


class CensusStage(Stage):
    kind: Literal["census"] = "census"


class CensusResults(Section):
    pass
