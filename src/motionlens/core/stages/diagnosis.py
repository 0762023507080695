"""The stages of the diagnosis."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from motionlens.core.diagnosis import Claim, Edges, Probe
from motionlens.core.section import Section, later
from motionlens.core.settings import Split
from motionlens.core.stages.base import Stage
from motionlens.core.stages.models import Asking

Study = Literal["readout", "visual", "perception", "transfer", "concepts"]


class Rephrase(Stage):
    """Questions on the clips of other examples: as they are, in other forms, or on their looks."""

    product = "examples.parquet"
    kind: Literal["questions"] = "questions"
    examples: Path
    form: Literal["letters", "formats", "scaffolds", "looks", "wordings", "descriptions"]
    rotations: int | None = None  # None keeps all
    scenes: int | None = None
    edges: Edges = "plain"
    split: Split = later("test")  # whose wordings


class StoreStates(Asking):
    product = "states"
    kind: Literal["states"] = "states"
    version: int = 2

    @property
    def subject(self) -> str:
        """Names the very weights, since these folders' names are hashes."""
        return " + ".join(path.parent.name for path in (self.model, self.adapter) if path)


class Probed(Section):
    """A store of states, with the questions that label them."""

    examples: Path
    states: Path
    model: str  # what the store must say that it is from


class Analyse(Stage):
    product = "measures.parquet"
    kind: Literal["measures"] = "measures"
    study: Study
    stores: dict[str, Probed]  # of one model, by domain
    held_out: float
    probe: Probe | None  # concepts take none, so that another protocol steers nothing again
    layer: int | None = None  # for concepts; None chooses it on the fitting split


class Steer(Asking):
    product = "records.parquet"
    kind: Literal["steering"] = "steering"
    store: Probed  # of `examples`
    source: Probed  # the domain whose magnitude is restored
    concepts: Path  # the measures that name the layer
    held_out: float


class Subject(Section):
    """A model under diagnosis, tuned or not."""

    label: str
    published_as: str
    backbone: str  # the name of the untuned model
    experiment: str | None  # the name of its tuning
    is_plain: bool  # whether that is the tuning which the others are compared with
    reads_flow: bool = later(False)
    measures: tuple[Path, ...] = ()
    records: tuple[tuple[str, Path], ...] = ()  # each with its domain or benchmark
    steered: dict[str, Path] = Field(default_factory=dict)  # records, by domain
    absent: dict[str, str] = Field(default_factory=dict)  # why it lacks some, by domain


class Diagnosed(Section):
    """What a table or figure of the diagnosis is made from."""

    subjects: tuple[Subject, ...] = ()
    notes: tuple[str, ...] = ()
    published: dict[str, dict[str, float]] = Field(default_factory=dict)  # by row, then column
    probe: Probe
    held_out: float
    claims: dict[str, Claim] = Field(default_factory=dict)
    store: Probed | None = later(None)  # where its replies are shown
