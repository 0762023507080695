"""The settings of supervised tuning."""

from collections.abc import Mapping
from math import ceil
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from motionlens.core.section import Key, Section, omit_default, refuse

Fraction = Annotated[float, Field(ge=0, lt=1)]
Branch = Literal["appended_deltas", "residual", "dual_stream", "boxes"]


class Lora(Section):
    rank: PositiveInt = 64
    """The rank of LoRA's matrices (appendix A.3.1)."""
    alpha: PositiveInt = 128
    """LoRA's update is scaled by `alpha` over `rank` (appendix A.3.1)."""
    dropout: Fraction = 0.05
    """The dropout on LoRA's inputs (appendix A.3.1)."""
    layers: PositiveInt | None = None
    """Only the decoder's first so many layers get LoRA. With `null`, all do."""
    projector: bool = omit_default(False)
    """Whether the projector gets LoRA too. Otherwise it is trained whole."""
    attention_only: bool = omit_default(False)
    """Whether only attention gets LoRA, and the decoder's MLPs get none."""


class Whitening(Section):
    """Whitening's settings. Directions above damping times a typical variance are shrunk."""

    scenes: PositiveInt
    """How many of the first scenes are used to estimate the moments of LoRA's inputs."""
    lora_damping: PositiveFloat
    """The damping of LoRA's inputs. Directions whose variance is above this many times the typical
    variance are shrunk.
    """
    projector_damping: PositiveFloat
    """The same damping, for the projector's inputs."""


class Selection(Section):
    """How flow injection finds the thing that a question is about."""

    checkpoint: str | None = "google/siglip-base-patch16-224"
    """The hub id or the folder of the SigLIP model that matches a name to the things in a clip.
    With `null`, names are ignored, and every question about motion gets all the flow.
    """
    revision: str = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    """The commit of that model on the hub."""
    words: tuple[Annotated[str, Field(min_length=2, max_length=100)], ...] = omit_default(())
    """Further words or phrases that mark a question as one about motion, in any letter case. Give
    them if you train on questions that [the rules](docs/flow.md#reading-the-question) leave to the
    base model.
    """


class Tap(Section):
    """A place in the model whose hidden states a loss reads.

    Attributes:
        at: "encoder", "pre_projector", "post_projector", "decoder" or "readout".
        depth: In the encoder or the decoder, the layer as a share of all its layers.
    """

    at: Literal["encoder", "pre_projector", "post_projector", "decoder", "readout"]
    """The place that is read. `readout` is the token that predicts the answer. `encoder` and
    `pre_projector` need `encoder_learning_rate`, since they would otherwise train nothing.
    """
    depth: float = Field(default=1, gt=0, le=1)
    """For a tap at the encoder or the decoder, the layer as a share of all its layers,
    rounded up.
    """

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

    target: str = "motion_vector"
    """What is supervised. `motion_vector` predicts each step's direction, and `frame_order` each
    frame's place in its clip. `equivariance` asks that any two deltas of a forward pass be as alike
    as their directions, so it depends on `micro_batch_size`, and uses no `head` or `distance`.
    It may also be the name of [a loss from a plug-in](docs/extending.md#a-loss).
    """
    taps: tuple[Tap, ...] = Field(default=(Tap(at="post_projector"),), min_length=1, max_length=16)
    """Where the loss reads the model, as in `[{at: decoder, depth: 0.5}]`. Each tap has its own
    head, and their losses add up.
    """
    operator: Literal["subtract", "concat_linear", "gated_diff"] = "subtract"
    """How the tokens of two frames become a delta: by their difference (`subtract`), by a linear
    layer on both (`concat_linear`), or by their difference times a learned gate (`gated_diff`).
    """
    pooling: Literal["mean", "flatten", "box"] = "mean"
    """How a delta's tokens become one vector: by their `mean`, by joining them (`flatten`), or by
    their mean within the object's `box`. `flatten` needs frames of one size. `box` needs a tap
    after the projector, and a model that does not crop its frames.
    """
    head: Literal["linear", "mlp"] = "linear"
    """The head that makes the prediction from that vector."""
    distance: Literal["mse", "cosine"] = "mse"
    """The distance between the predicted direction and the true one. A head starts at zero, where
    the cosine is steep, so with `cosine` its first gradients are clipped.
    """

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

    lora: Lora | None = Lora()
    """LoRA on every linear layer of the decoder (appendix A.3.1). With `null`, the whole decoder is
    tuned in float32, except under `flow` or another injection: then the decoder stays frozen.
    """
    learning_rate: PositiveFloat = 1e-5
    """The learning rate of the decoder (appendix A.3.1)."""
    projector_learning_rate: PositiveFloat = 2e-5
    """The learning rate of the projector (appendix A.3.1)."""
    head_learning_rate: PositiveFloat = 1e-5
    """The learning rate of the motion head, of a branch, of a plug-in method's weights, and of an
    injection's vectors. For those vectors, it is in units of the visual tokens' size.
    """
    betas: tuple[Fraction, Fraction] = (0.9, 0.999)
    """AdamW's two betas. There is no weight decay (appendix A.3.1), and gradients are clipped at
    norm 1.
    """
    schedule: Literal["cosine", "linear"] = "cosine"
    """How the learning rates fall to zero. Appendix A.3.1 has `cosine`."""
    warmup: Fraction = 0.03
    """The share of the steps in which the learning rates rise (appendix A.3.1)."""
    batch_size: PositiveInt = 144
    """The number of scenes in an optimiser step, on any number of GPUs (appendix A.3.1)."""
    micro_batch_size: PositiveInt = 12
    """The most scenes in a forward pass (appendix A.3.1). It must divide `batch_size`. A pass takes
    fewer scenes if they would hold over 12,000 visual tokens. That leaves the gradient as it is,
    except that the authors' objective changes a little. The equivariance loss would change too, so
    its passes stay whole.
    """
    passes: PositiveInt = 1
    """Splits a scene's clips over this many forward passes, to save memory. Each pass weighs the
    same.
    """
    motion_loss_weight: NonNegativeFloat = 0.0
    """The weight of the motion loss, which is λ in Eq. 5. Plain tuning has 0, and DeltaDirect has
    1.
    """
    whitening: Whitening | None = None
    """Turns on [whitened steps](docs/method.md#the-laptop-recipe), which need LoRA."""
    epochs: int = omit_default(1, ge=1, le=100)
    """How often the training goes through its data. The first epoch keeps the mix's order, and
    later ones are shuffled.
    """
    encoder_learning_rate: PositiveFloat | None = omit_default(None)
    """The learning rate of LoRA on the vision encoder, or with `lora: null`, of the whole encoder.
    With `null`, the encoder stays frozen.
    """
    auxiliary: Auxiliary = omit_default(Auxiliary())
    """The form of the loss that `motion_loss_weight` weighs. The defaults are DeltaDirect, and [the
    ablations](docs/ablations.md) vary them.
    """
    head_gradient_scale: float = omit_default(1.0, gt=0, le=1)
    """Multiplies the gradient of the motion head, [so that the head does not dominate gradient
    clipping](docs/method.md#why-deltadirect-gains-little-here). Adam's steps do not depend on this
    scale.
    """
    branch: Branch | None = omit_default(None)
    """A module that is added to the model and stays for inference. `appended_deltas`, `residual`
    and `dual_stream` show the model the change between frames, in [the
    ablations](docs/ablations.md). `boxes` is the box read-out of [Motion-o](docs/motion_o.md).
    """
    branch_learning_rate: PositiveFloat | None = omit_default(None)
    """The learning rate of the branch. With `null`, it is `head_learning_rate`."""
    digit_weight: float = omit_default(1.0, gt=0, le=1)
    """The weight of a digit in the loss on the answers, where any other token has 1."""
    objective: Literal["ours", "authors"] = omit_default("ours")
    """How the losses are averaged, and how the motion head is initialised: our way, or as in the
    authors' code. [The method](docs/method.md#training) compares the two.
    """
    flow: bool = omit_default(False)
    """Whether to train [flow injection](docs/flow.md). That trains its matrix, and a LoRA that acts
    only on videos. The encoder and the projector stay frozen.
    """
    flow_details: bool = omit_default(False)
    """Whether flow injection gets all channels of the flow. Otherwise it gets the four
    directions. With `selection`, it has a set of channels of its own, and this key is not used.
    """
    flow_speed: bool = omit_default(False)
    """Whether flow injection is also told the speed of the main mover, in the words of Motion-o's
    tags. Its other channels are as strong for a slow motion as for a fast one. This key needs
    `flow_details`, and no `selection`.
    """
    selection: Selection | None = omit_default(None)
    """Makes flow injection read each question, and inject [the motion of the thing that it
    names](docs/flow.md#selecting-a-mover). A question that is not about motion then gets the base
    model's answer. With `null`, every question about a video gets all the flow.
    """

    methods: dict[Key, dict[str, JsonValue]] = omit_default({})
    """[Methods from plug-ins](docs/extending.md#a-method) that are trained too, as each one's name
    and its own keys: `{frame_differences: {}}`. Setting one to `null` removes it.
    """

    @field_validator("methods", mode="before")
    @classmethod
    def _without_removed(cls, methods: Any) -> Any:
        if not isinstance(methods, Mapping):
            refuse(cause=f"must be a name and its keys, as in {{name: {{}}}}, not {methods!r}")
        return {name: methods[name] for name in sorted(methods) if methods[name] is not None}

    @property
    def in_effect(self) -> Self:
        """The recipe, with the keys that change nothing reset to their defaults."""
        unused: dict[str, Any] = {} if self.flow else {"selection": None}
        if not self.motion_loss_weight:
            unused |= {"auxiliary": Auxiliary(), "head_gradient_scale": 1.0}
        return self.model_copy(update=unused)

    @property
    def depends_on_passes(self) -> bool:
        """Whether its loss depends on which scenes share a forward pass."""
        return self.objective == "authors" or self.compares_scenes or bool(self.methods)

    @property
    def compares_scenes(self) -> bool:
        """Whether its motion loss may compare the scenes of a pass, as a plug-in's might."""
        return self.in_effect.auxiliary.target not in ("motion_vector", "frame_order")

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
        if self.objective == "authors" and self.passes > 1:
            refuse(
                "objective",
                cause="the authors' objective needs each batch in one pass; set passes to 1",
            )
        if self.flow_details and not self.flow:
            refuse("flow_details", cause="is for flow injection; set flow too")
        if self.flow_speed and (self.selection or not self.flow_details):
            refuse("flow_speed", cause="needs flow_details, and no selection")
        frozen = () if self.encoder_learning_rate else ("encoder", "pre_projector")
        for tap in self.in_effect.auxiliary.taps:
            if tap.at in frozen:
                cause = f"no trainable weight precedes {tap.at}; set encoder_learning_rate"
                refuse("auxiliary", "taps", cause=cause)
        return self
