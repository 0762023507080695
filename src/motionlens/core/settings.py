"""Every key of config/*.yaml, typed. docs/settings.md describes them for users."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from motionlens.core.mix import MixStage
from motionlens.core.modirect import WOBBLE
from motionlens.core.pictures import Cutouts, Photos
from motionlens.core.section import Section, overlay, refuse, require

Split = Literal["validation", "test"]
Precision = Literal["auto", "float32", "bfloat16"]  # auto: bfloat16 where the hardware has it
Family = Literal[
    "smolvlm",
    "llava_video",
    "llava_onevision",
    "llava_next_video",
    "video_llava",
    "qwen2_5_vl",
    "qwen3_vl",
    "internvl",
]
Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]+$")]  # becomes part of a path
Label = Annotated[str, StringConstraints(pattern=r"^[^\r\n]{1,100}$")]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Model(Section):
    name: Label
    checkpoint: str | None = None  # a hub id or a folder
    revision: str = "main"
    random: Family | None = None  # or a tiny model of this family, with random weights
    frame_size: PositiveInt | None = None  # None keeps the model's own resolution
    precision: Precision = "auto"
    published_as: str | None = None  # the row of the paper's Table 1 to show beside it

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.checkpoint is None) == (self.random is None):
            refuse("checkpoint", cause="give either checkpoint (a hub id or a folder) or random")
        return self


class Geometry(Section):
    size: int = Field(default=384, ge=32, le=2048, multiple_of=2)  # pixels, appendix B.1.1
    frames: int = Field(default=8, ge=3, le=256)
    shown: int = Field(default=8, ge=2, le=256)  # how many of them a model sees, appendix A.1.1
    object_size: tuple[Annotated[float, Field(ge=0.05)], PositiveFloat] = (0.2, 0.3)
    min_displacement: float = Field(default=0.35, ge=0.05)

    @model_validator(mode="after")
    def _object_can_move(self) -> Self:
        smallest, largest = self.object_size
        if smallest > largest:
            refuse("object_size", cause="must be [smallest, largest]")
        if largest + self.min_displacement > 1 - 2 * WOBBLE:
            refuse(
                "object_size" if "object_size" in self.model_fields_set else "min_displacement",
                cause=f"an object of {largest} of the frame is too large to move by "
                f"{self.min_displacement} within it; accepted: the largest object_size and "
                f"min_displacement add up to {1 - 2 * WOBBLE} at most",
            )
        if self.shown > self.frames:
            refuse("shown", cause=f"must be at most frames ({self.frames})")
        return self


class SynBench(Section):
    scenes: int = Field(gt=0, le=1_000_000, multiple_of=2)  # a domain; each gives two clips
    control_scenes: int = Field(gt=0, multiple_of=4)  # of P-Syn, for one frame and shuffled frames
    split: Split = "test"
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _controls_are_a_subset(self) -> Self:
        if self.control_scenes > self.scenes:
            refuse("control_scenes", cause=f"must be at most scenes ({self.scenes})")
        return self


class Evaluation(Section):
    max_new_tokens: PositiveInt = 16  # appendix A.1.1
    batch_size: PositiveInt = 4  # clips; changes the speed and not the results
    score_by: Literal["reply", "option_scores"] = "reply"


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

    lora: Lora = Lora()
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

    @model_validator(mode="after")
    def _whole_micro_batches(self) -> Self:
        if self.batch_size % self.micro_batch_size:
            refuse("micro_batch_size", cause=f"must divide batch_size ({self.batch_size})")
        return self


class Experiment(Section):
    name: Label
    parent: str | None = None  # the experiment that it inherits from and is tested against
    mix: str
    training: Recipe = Recipe()


class Settings(Section):
    scale: str
    seed: int = Field(default=0, ge=0, lt=2**32)  # of the training data and the training
    model: str
    models: dict[Key, Model]
    clips: Geometry = Geometry()
    synbench: SynBench
    photos: Photos = Photos()
    cutouts: Cutouts = Cutouts()
    cache_features: bool = False
    evaluation: Evaluation = Evaluation()
    mixes: dict[Key, Annotated[tuple[MixStage, ...], Field(min_length=1)]]
    experiments: dict[Key, Experiment]

    @field_validator("experiments", mode="before")
    @classmethod
    def _inherit(cls, experiments: Any) -> Any:
        if not isinstance(experiments, Mapping):
            return experiments
        # null removes an experiment that the scale's file defines.
        kept = {key: value for key, value in experiments.items() if value is not None}
        return {key: _with_ancestors(kept, [key]) for key in kept}

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        require(self.model, self.models, "model")
        require("modirect_inst", self.mixes, "mixes")
        names = [experiment.name for experiment in self.experiments.values()]
        for key, experiment in self.experiments.items():
            require(experiment.mix, self.mixes, "experiments", key, "mix")
            if names.count(experiment.name) > 1:
                refuse("experiments", key, "name", cause="is another experiment's name too")
            for stage in self.mixes[experiment.mix]:
                self._check_stage(key, stage)
        return self

    def _check_stage(self, key: str, stage: MixStage) -> None:
        experiment = self.experiments[key]
        if self.clips.shown < 3 and stage.motions.keys() & {"circular", "roundtrip", "zigzag"}:
            cause = (
                "has turning motions, which two frames cannot show; set clips.shown to 3 or more"
            )
            refuse("experiments", key, "mix", cause=f"{experiment.mix} {cause}")
        if stage.clips_in_a_scene % experiment.training.passes:
            cause = f"must divide the {stage.clips_in_a_scene} clips in a scene of {experiment.mix}"
            refuse("experiments", key, "training", "passes", cause=cause)


def _with_ancestors(experiments: Mapping[str, Any], line: list[str]) -> Any:
    experiment = experiments[line[-1]]
    if not isinstance(experiment, Mapping) or (parent := experiment.get("parent")) is None:
        return experiment
    require(parent, experiments, line[-1], "parent")
    if parent in line:
        refuse(line[0], "parent", cause=f"makes a cycle: {' -> '.join([*line, parent])}")
    inherited = _with_ancestors(experiments, [*line, parent])
    return overlay(inherited, experiment) if isinstance(inherited, Mapping) else experiment
