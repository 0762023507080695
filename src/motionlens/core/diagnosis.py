"""The settings of the diagnosis: sections 3 and 4 of arXiv 2605.22823, and its appendices."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from motionlens.core.section import Label, Section, refuse

FEWEST_SCENES = 2  # on each axis and each side of the split: an interval needs two

LETTERS, WORDS, OPEN_ENDED = "direction_mcq4", "direction_words", "direction_free"  # Table 18
COMPONENTS = (50, 100, 500)  # Table 16
REMOVALS = {  # Table 17
    "Pos-corr removal": (10, 100, 500),
    "Obj-disc removal": (100, 500),
    "Top-PC removal": (50, 100),
}
INTERVENTIONS = (  # Table 27, and one that is not told the direction
    *("No intervention", "Canonical", "Random", "Magnitude-only", "Wrong-anti"),
    "Label-free",
)
PROMPTS = ("Default", "Temporal", "Grid")  # Table 10
EDGES = {"plain": "Plain", "coloured": "Colored edge", "lettered": "Text edge"}

Edges = Literal["plain", "coloured", "lettered"]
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


def scaffold(edges: str, prompt: str) -> str:
    """The task of Table 10's questions."""
    return f"{edges}_{prompt.lower()}"


def around(layer: int, offsets: Iterable[int], depth: int) -> list[int]:
    """The paper's layers are at `offsets` from its layer 21. A model may lack some of them."""
    return [layer + offset for offset in offsets if 1 <= layer + offset <= depth]


def sweep(layer: int, depth: int) -> dict[str, list[int]]:
    """The rows of Table 28."""
    rows = [[each] for each in around(layer, (-7, -1, 0, 1, 2, 4), depth)]
    rows.append(around(layer, (-1, 0), depth))
    return {"+".join(f"L{each}" for each in layers): layers for layers in rows}


class Probe(Section):
    """The defaults are those of Table 8."""

    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 1e-2
    batch_size: PositiveInt = 64
    epochs: PositiveInt = 50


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
    scaffolds: Scaffolds = Scaffolds()

    @model_validator(mode="after")
    def _enough_for_a_probe(self) -> Self:
        on_an_axis = self.scenes // 2
        held_out = round(on_an_axis * self.held_out)
        if min(held_out, on_an_axis - held_out) < FEWEST_SCENES:
            refuse(
                "scenes",
                cause=f"{self.scenes} are too few for a probe: with held_out {self.held_out}, each "
                f"side of the split needs {2 * FEWEST_SCENES}",
            )
        return self


class Claim(Section):
    """It holds if the 95% interval of its statistic is wholly on the stated side of the bound."""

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
