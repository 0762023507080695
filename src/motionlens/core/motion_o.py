"""The settings of Motion-o's second stage (arXiv 2603.18856), and of our synthetic traces."""

from typing import Literal, get_args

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
    """The paper gives no values. These are its code's, but for the three that make clipping act."""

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


class Stories(Section):
    """How many clips each use gets, and what happens in them."""

    sft: int = Field(default=10_000, gt=0, le=1_000_000)
    gspo: int = Field(default=2_000, gt=0, le=1_000_000)
    test: int = Field(default=1_000, ge=2, le=1_000_000)
    objects: int = Field(default=2, ge=1, le=3)  # at most, of which the question names one
    turning: float = Field(default=0.1, ge=0, le=1)  # of the faster ones, if 3 frames are shown
    brief: bool = False  # whether tuned models get the question without the format's description
