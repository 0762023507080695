"""Every key of config/*.yaml, typed. docs/settings.md describes them for users."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from motionlens.core.catalogue import BENCHMARKS, DATASETS
from motionlens.core.census import Census
from motionlens.core.diagnosis import Claim, Diagnosis
from motionlens.core.example import Decoder
from motionlens.core.mix import MixStage
from motionlens.core.model_settings import Model, Serving
from motionlens.core.modirect import DOMAINS, WOBBLE
from motionlens.core.motion_o import MotionO
from motionlens.core.pictures import Cutouts, Photos, UserPath
from motionlens.core.recipe import Recipe
from motionlens.core.section import Key, Label, Section, overlay, refuse, require

Split = Literal["validation", "test"]

COLUMNS = (*DOMAINS, *BENCHMARKS)
_TABLES = ("table1", "table4", "table42", "table43", "controls", "figures", "table19")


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
    pictures: Literal["packaged", "paper"] = "packaged"  # paper: Places365 and COCO

    @model_validator(mode="after")
    def _controls_are_a_subset(self) -> Self:
        if self.control_scenes > self.scenes:
            refuse("control_scenes", cause=f"must be at most scenes ({self.scenes})")
        return self


class Evaluation(Section):
    max_new_tokens: PositiveInt = 16  # appendix A.1.1
    batch_size: PositiveInt = 4  # clips; changes the speed and not the results
    score_by: Literal["reply", "option_scores"] = "reply"


class Description(Section):
    """A clip that models describe in their own words."""

    dataset: str
    prompt: str
    video: str | None = None  # the end of its path in the dataset
    start: NonNegativeFloat | None = None
    end: NonNegativeFloat | None = None
    max_new_tokens: PositiveInt = 1024  # appendix A.2

    @model_validator(mode="after")
    def _dataset_is_known(self) -> Self:
        require(self.dataset, DATASETS, "dataset")
        return self


# The prompts are those of appendix F, which does not say which clips it shows.
_DESCRIPTIONS = {
    "figure18": {"dataset": "ssv2", "prompt": "Describe the video in detail."},
    "figure19": {
        "dataset": "ssv2",
        "prompt": "Share a detailed breakdown of the video's storyline and visuals.",
    },
    "figure20": {
        "dataset": "youcook2",
        "prompt": "How does the hand interact with the sandwich in the video?",
    },
}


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
    clips_per_job: PositiveInt | None = None  # shards evaluation and encoding; None is one job
    evaluation: Evaluation = Evaluation()
    mixes: dict[Key, Annotated[tuple[MixStage, ...], Field(min_length=1)]]
    experiments: dict[Key, Experiment]
    tables: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # the keys of their rows
    real_footage: tuple[Literal["SSv2", "KTH", "TOMATO", "Walkers"], ...] = ()  # in Tables 1 and 42
    descriptions: dict[str, Description] = Field(default_factory=dict, validate_default=True)
    rows: tuple[str, ...] = ()  # empty is all
    columns: tuple[str, ...] = ()
    datasets: dict[str, UserPath] = Field(default_factory=dict)
    stand_ins: bool = False
    decoder: Decoder = "pyav"
    leave_out_bad_media: bool = False
    allow_paid_calls: bool = False
    allow_remote_code: bool = False
    serving: Serving = Serving()
    diagnosis: Diagnosis = Diagnosis()
    claims: dict[Key, Claim | None] = Field(default_factory=dict)  # null removes one
    census: Census = Census()
    motion_o: MotionO = MotionO()

    def model_of(self, method: str) -> Model:
        """A method is a key of `models`, or of `experiments`."""
        return self.models[self.model if method in self.experiments else method]

    def parent_of(self, method: str) -> str | None:
        experiment = self.experiments.get(method)
        return (experiment.parent or self.model) if experiment else None

    def label(self, method: str, model_name: str | None = None) -> str:
        base, experiment = model_name or self.model_of(method).name, self.experiments.get(method)
        return f"{base} w/ {experiment.name}" if experiment else base

    @field_validator("rows", "columns", mode="before")
    @classmethod
    def _split(cls, names: Any) -> Any:
        return (
            [x.strip() for x in names.split(",") if x.strip()] if isinstance(names, str) else names
        )

    @field_validator("columns")
    @classmethod
    def _any_case(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        spelt = {column.lower(): column for column in COLUMNS}
        for name in names:
            require(spelt.get(name.lower(), name), COLUMNS)
        return tuple(spelt[name.lower()] for name in names)

    @field_validator("descriptions", mode="before")
    @classmethod
    def _over_the_papers(cls, descriptions: Any) -> Any:
        if not isinstance(descriptions, Mapping):
            return descriptions
        for figure in descriptions:
            require(figure, _DESCRIPTIONS)
        return overlay(_DESCRIPTIONS, descriptions)

    @field_validator("datasets")
    @classmethod
    def _copies_exist(cls, datasets: dict[str, Path]) -> dict[str, Path]:
        for key, folder in datasets.items():
            require(key, DATASETS)
            if not folder.is_dir():
                refuse(key, cause=f"{folder} is not a folder")
        return datasets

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
        self._check_methods()
        self.motion_o.check_models(self.models)
        require("modirect_inst", self.mixes, "mixes")
        names = [experiment.name for experiment in self.experiments.values()]
        for key, experiment in self.experiments.items():
            require(experiment.mix, self.mixes, "experiments", key, "mix")
            if names.count(experiment.name) > 1:
                refuse("experiments", key, "name", cause="is another experiment's name too")
            for stage in self.mixes[experiment.mix]:
                self._check_stage(key, stage)
        return self

    def _check_methods(self) -> None:
        if not self.models[self.model].runs_here:
            refuse("model", cause="must have a checkpoint; list other kinds in `tables`")
        names = [model.name for model in self.models.values()]
        for key, model in self.models.items():
            if key in self.experiments or names.count(model.name) > 1:
                refuse("models", key, cause="shares its key or its name with another method")
        methods = [*self.models, *self.experiments]
        for row in self.rows:
            require(row, methods, "rows")
        here = [key for key, model in self.models.items() if model.runs_here]
        for key in "layers", "backbones":
            for name in getattr(self.diagnosis, key):
                require(name, here if key == "backbones" else self.models, "diagnosis", key)
        for name in self.diagnosis.experiments or ():
            require(name, self.experiments, "diagnosis", "experiments")
        for table, rows in self.tables.items():
            require(table, _TABLES, "tables")
            for row in rows:
                require(row, methods, "tables", table)
                if rows.count(row) > 1:
                    refuse("tables", table, cause=f"lists {row} twice")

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
