"""The settings of GSPO, and the terms of its reward."""

from typing import Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from motionlens.core.section import Section

Term = Literal[
    "accuracy",
    "answer_tiou",
    "answer_viou",
    "temporal_point",
    "temporal_segment",
    "spatial",
    "trajectory",
    "grounding",
    "format",
]
TERMS: tuple[Term, ...] = get_args(Term)


class Gspo(Section):
    """GSPO's settings.

    The paper gives no values. These are its code's, but for the three that make clipping act.
    """

    learning_rate: PositiveFloat = 5e-7
    group: int = Field(default=4, ge=2, le=64)  # completions of a prompt
    prompts: PositiveInt = 4  # in a round of sampling, over all GPUs
    updates: int = Field(default=2, ge=2, le=16)  # on each round; with one, the ratio is always 1
    clip: tuple[PositiveFloat, PositiveFloat] = (3e-4, 4e-4)  # below and above 1: GSPO's own
    kl_weight: NonNegativeFloat = 0.04
    temperature: PositiveFloat = 0.7
    top_p: float = Field(default=0.95, gt=0, le=1)
    max_new_tokens: int = Field(default=768, gt=0, le=16_384)
    terms: tuple[Term, ...] = Field(default=TERMS, min_length=1)

    @property
    def without_grounding(self) -> Self:
        return self.model_copy(update={"terms": tuple(x for x in self.terms if x != "grounding")})
