"""The settings of supervised tuning."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from motionlens.core.section import Section, later, refuse

Fraction = Annotated[float, Field(ge=0, lt=1)]


class Lora(Section):
    rank: PositiveInt = 64
    alpha: PositiveInt = 128
    dropout: Fraction = 0.05
    layers: PositiveInt | None = None  # the first so many of the decoder; None is all


class Whitening(Section):
    """The dampings are multiples of a typical variance: directions above them are shrunk."""

    scenes: PositiveInt
    lora_damping: PositiveFloat
    projector_damping: PositiveFloat


class Recipe(Section):
    """The defaults are those of appendix A.3.1, without the motion loss."""

    lora: Lora | None = Lora()  # None tunes the whole decoder
    learning_rate: PositiveFloat = 1e-5
    projector_learning_rate: PositiveFloat = 2e-5
    head_learning_rate: PositiveFloat = 1e-5
    betas: tuple[Fraction, Fraction] = (0.9, 0.999)
    schedule: Literal["cosine", "linear"] = "cosine"  # how the rates fall to zero
    warmup: Fraction = 0.03
    batch_size: PositiveInt = 144  # scenes in an optimiser step
    micro_batch_size: PositiveInt = 12  # scenes in a forward pass
    passes: PositiveInt = 1  # forward passes that share out a scene's clips, to save memory
    motion_loss_weight: NonNegativeFloat = 0.0  # lambda in Eq. 5
    whitening: Whitening | None = None
    epochs: int = later(1, ge=1, le=100)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.batch_size % self.micro_batch_size:
            refuse("micro_batch_size", cause=f"must divide batch_size ({self.batch_size})")
        if self.whitening and not self.lora:
            refuse("whitening", cause="is for LoRA; set it to null too")
        return self
