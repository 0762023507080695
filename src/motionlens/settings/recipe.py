"""The settings of supervised tuning."""

from math import ceil
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from motionlens.core.section import Section, omit_default, refuse

Fraction = Annotated[float, Field(ge=0, lt=1)]
Branch = Literal["appended_deltas", "residual", "dual_stream", "boxes"]


class Lora(Section):
    rank: PositiveInt = 64
    alpha: PositiveInt = 128
    dropout: Fraction = 0.05
    layers: PositiveInt | None = None  # the first so many of the decoder; None is all
    projector: bool = omit_default(False)  # whether it gets LoRA too, and is not trained whole
    attention_only: bool = omit_default(False)  # whether the decoder's MLPs go without


class Whitening(Section):
    """Whitening's settings. Directions above damping times a typical variance are shrunk."""

    scenes: PositiveInt
    lora_damping: PositiveFloat
    projector_damping: PositiveFloat


class Tap(Section):
    at: Literal["encoder", "pre_projector", "post_projector", "decoder", "readout"]
    depth: float = Field(default=1, gt=0, le=1)  # of the encoder's or the decoder's layers

    def layer_of(self, layers: int) -> int:
        """Return the tapped layer's number, counted from 1."""
        return ceil(round(self.depth * layers, 6))

    @model_validator(mode="after")
    def _has_layers(self) -> Self:
        if self.depth < 1 and self.at not in ("encoder", "decoder"):
            refuse("depth", cause="is for a tap at the encoder or the decoder")
        return self


class Auxiliary(Section):
    """The settings of the auxiliary loss. The defaults are DeltaDirect."""

    target: Literal["motion_vector", "equivariance", "frame_order"] = "motion_vector"
    taps: tuple[Tap, ...] = Field(default=(Tap(at="post_projector"),), min_length=1, max_length=16)
    operator: Literal["subtract", "concat_linear", "gated_diff"] = "subtract"
    pooling: Literal["mean", "flatten", "box"] = "mean"
    head: Literal["linear", "mlp"] = "linear"
    distance: Literal["mse", "cosine"] = "mse"

    @model_validator(mode="after")
    def _fits_its_taps(self) -> Self:
        places = {tap.at for tap in self.taps}
        is_plain = (self.operator, self.pooling) == ("subtract", "mean")
        if "readout" in places and (self.target == "frame_order" or not is_plain):
            refuse("taps", cause="the readout has no frames to order, subtract or pool")
        if self.target == "frame_order" and not is_plain:
            refuse("target", cause="frame_order takes no operator and no pooling")
        if self.pooling == "box" and places & {"encoder", "pre_projector"}:
            refuse("pooling", cause="box needs a tap after the projector")
        return self


class Recipe(Section):
    """A tuning recipe. The defaults are those of appendix A.3.1, without the motion loss."""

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
    epochs: int = omit_default(1, ge=1, le=100)
    encoder_learning_rate: PositiveFloat | None = omit_default(None)  # None keeps it frozen
    auxiliary: Auxiliary = omit_default(Auxiliary())  # the loss that motion_loss_weight weighs
    # Adam ignores this scale, and gradient clipping does not.
    head_gradient_scale: float = omit_default(1.0, gt=0, le=1)
    branch: Branch | None = omit_default(None)
    branch_learning_rate: PositiveFloat | None = omit_default(None)  # None is the head's
    digit_weight: float = omit_default(1.0, gt=0, le=1)  # in the loss, beside any other token
    # Whose means the losses are, and how the motion head starts; docs/method.md compares them.
    objective: Literal["ours", "authors"] = omit_default("ours")
    flow: bool = omit_default(False)  # flow injection, which trains only its matrix and any LoRA
    flow_details: bool = omit_default(False)  # whether it gets all channels, or four directions

    @property
    def in_effect(self) -> Self:
        """The recipe, with the keys that change nothing reset to their defaults."""
        unused = {"auxiliary": Auxiliary(), "head_gradient_scale": 1.0}
        return self if self.motion_loss_weight else self.model_copy(update=unused)

    @property
    def depends_on_passes(self) -> bool:
        """Whether its loss depends on which scenes share a forward pass."""
        return self.objective == "authors" or self.in_effect.auxiliary.target == "equivariance"

    @property
    def shows_change(self) -> bool:
        """Whether it has one of the paper's branches, which show the change between frames."""
        return self.branch not in (None, "boxes")

    def encoder_layers(self, layers: int) -> int:
        """Count the encoder's layers that get LoRA: those up to its last tap, or else all."""
        if not self.encoder_learning_rate:
            return 0
        taps = self.in_effect.auxiliary.taps
        return max((x.layer_of(layers) for x in taps if x.at == "encoder"), default=layers)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.batch_size % self.micro_batch_size:
            refuse("micro_batch_size", cause=f"must divide batch_size ({self.batch_size})")
        if self.whitening and not self.lora:
            refuse("whitening", cause="is for LoRA; set it to null too")
        if self.objective == "authors" and (self.flow or self.passes > 1):
            refuse("objective", cause="the authors' is for plain tuning; leave out flow and passes")
        if self.flow_details and not self.flow:
            refuse("flow_details", cause="is for flow injection; set flow too")
        others = self.shows_change, self.encoder_learning_rate, self.motion_loss_weight
        if self.flow and (any(others) or (self.lora and self.lora.projector)):
            cause = (
                "leaves the encoder and the projector frozen, and takes no motion loss, "
                "and no branch but boxes"
            )
            refuse("flow", cause=cause)
        frozen = () if self.encoder_learning_rate else ("encoder", "pre_projector")
        for tap in self.in_effect.auxiliary.taps:
            if tap.at in frozen:
                cause = f"no trainable weight precedes {tap.at}; set encoder_learning_rate"
                refuse("auxiliary", "taps", cause=cause)
        return self
