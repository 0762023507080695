"""What the analyses are set to, and where their states are. Planning imports this alone."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from motionlens.core.section import Section

FEWEST_SCENES = 2  # on each axis and each side of the split: an interval needs two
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

# The magnitude that is restored: the mean over the directions, as in Eq. 8, or each one's own.
SteerTo = Literal["mean", "own"]
Suite = Literal["readout", "visual", "perception", "transfer", "concepts", "kind"]


def around(layer: int, offsets: Iterable[int], depth: int) -> list[int]:
    """List the layers at `offsets` from `layer` that the model has. The paper's `layer` is 21."""
    return [layer + offset for offset in offsets if 1 <= layer + offset <= depth]


def sweep(layer: int, depth: int) -> dict[str, list[int]]:
    """Name the layers of each row of Table 28."""
    rows = [[each] for each in around(layer, (-7, -1, 0, 1, 2, 4), depth)]
    rows.append(around(layer, (-1, 0), depth))
    return {"+".join(f"L{each}" for each in layers): layers for layers in rows}


class Probe(Section):
    """The defaults are those of Table 8."""

    learning_rate: PositiveFloat = 1e-3
    """The learning rate of AdamW."""
    weight_decay: NonNegativeFloat = 1e-2
    """The weight decay of AdamW."""
    batch_size: PositiveInt = 64
    """The number of samples in a step."""
    epochs: PositiveInt = 50
    """How often a probe goes through its samples."""


class StoreFiles(Section):
    """A store of states, with the questions that label them."""

    examples: Path
    states: Path
    model: str  # what the store must say that it is from
