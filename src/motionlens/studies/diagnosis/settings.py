"""The settings of the diagnosis: sections 3 and 4 of arXiv 2605.22823, and its appendices."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from motionlens.analysis.protocol import FEWEST_SCENES, Probe, SteerTo
from motionlens.core.section import Key, Label, Section, refuse, require
from motionlens.studies.direction.settings import DirectionSettings

Statistic = Literal[
    "answers",
    "best_scaffold",
    "encoder_probe",
    "projector_probe",
    "readout_probe",
    "gain_from_order",
    "identity_lost_in_delta",
    "gap",
    "smallest_gap_of_formats",
    "tuned_gap",
    "gap_reopened",
    "alignment",
    "magnitude_kept",
    "steering_gain",
    "steering_gain_over_random",
    "transfer_gain",
    "magnitude_gain",
    "answers_gain",
]


class Scaffolds(Section):
    scenes: Annotated[int, Field(gt=0, multiple_of=2)] | None = None  # None takes a column whole
    max_new_tokens: PositiveInt = 256  # room for the steps that the prompts ask for


class Diagnosis(Section):
    scenes: int = Field(default=3000, gt=0, le=1_000_000, multiple_of=2)  # a domain, appendix D.7
    held_out: float = Field(default=0.3, gt=0, lt=1)  # the share of them that nothing is fitted on
    rotations: int = Field(default=1, ge=1, le=4)  # the orders of options that a clip is asked in
    probe: Probe = Probe()
    layers: dict[str, PositiveInt | None] = Field(default_factory=dict)  # by model; else chosen
    experiments: tuple[str, ...] | None = None  # plain tuning, then others; None is the first two
    backbones: tuple[str, ...] = ()  # other models to tune as `model` is, for Table 26
    steer_to: SteerTo = "mean"
    scaffolds: Scaffolds = Scaffolds()

    @model_validator(mode="after")
    def _enough_for_a_probe(self) -> Self:
        on_an_axis = self.scenes // 2
        held_out = round(on_an_axis * self.held_out)
        if min(held_out, on_an_axis - held_out) < FEWEST_SCENES:
            need = f"each side of the split needs {2 * FEWEST_SCENES}"
            cause = f"{self.scenes} are too few for a probe: with held_out {self.held_out}, {need}"
            refuse("scenes", cause=cause)
        return self


class Claim(Section):
    """A claim, which holds if its statistic's 95% interval is wholly beyond the stated bound."""

    says: Label
    section: str
    statistic: Statistic
    published: float
    above: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _one_bound(self) -> Self:
        if (self.above is None) == (self.below is None):
            refuse("above", cause="give exactly one of above and below")
        return self


class DiagnosisSettings(DirectionSettings):
    diagnosis: Diagnosis = Diagnosis()
    claims: dict[Key, Claim | None] = Field(default_factory=dict)  # null removes one

    @model_validator(mode="after")
    def _diagnosis_resolves(self) -> Self:
        for name in self.diagnosis.layers:
            require(name, self.models, "diagnosis", "layers")
        for name in self.diagnosis.backbones:
            require(name, self.local_models, "diagnosis", "backbones")
        for name in self.diagnosis.experiments or ():
            require(name, self.tunings, "diagnosis", "experiments")
        return self
