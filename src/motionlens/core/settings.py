"""Every key of config/*.yaml, typed. docs/settings.md describes them for users."""

from collections.abc import Mapping
from functools import cached_property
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

from motionlens.core.catalogue import BENCHMARKS, DATASETS, REAL_BENCH, VSTAR
from motionlens.core.census import Census
from motionlens.core.columns import REAL_FOOTAGE, WORDINGS
from motionlens.core.diagnosis import Claim, Diagnosis
from motionlens.core.example import Decoder
from motionlens.core.experiments import Ablations, Baseline, Combined, Experiment, Seed, inherited
from motionlens.core.mix import MixStage
from motionlens.core.model_settings import Model, Serving
from motionlens.core.modirect import DOMAINS, UNRELATED, WOBBLE
from motionlens.core.motion_o import MotionO
from motionlens.core.pictures import Cutouts, Photos, UserPath
from motionlens.core.section import Key, Section, overlay, refuse, require

Split = Literal["validation", "test"]

COLUMNS = (*DOMAINS, *BENCHMARKS, WORDINGS)
_TABLES = (
    "table1",
    "table4",
    "table41",
    "table42",
    "table43",
    "controls",
    "figures",
    "table19",
    "retention",
)
_WITH_BASELINES = ("table1", "table42")
_TURNING = {"circular", "roundtrip", "zigzag"}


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
    max_new_tokens: int = Field(default=16, gt=0, le=16_384)  # appendix A.1.1
    # For a reply that has picked no option by then. None keeps the limit, as the paper does.
    longest_reply: int | None = Field(default=512, gt=0, le=16_384)
    batch_size: PositiveInt = 4  # clips; changes the speed and not the results
    score_by: Literal["reply", "option_scores"] = "reply"


class Speed(Section):
    """The benchmark's work."""

    videos: int = Field(default=4, ge=2, le=1000)
    max_new_tokens: int = Field(default=128, gt=0, le=4096)  # of a trace
    probe_rows: int = Field(default=184, ge=8, le=100_000)  # as in the laptop's diagnosis
    repeats: int = Field(default=3, ge=1, le=100)
    precision: Literal["float32", "bfloat16"] = "float32"  # of both sides
    random: Literal["256M", "2.2B"] | None = None  # SmolVLM2 of this size, in the place of `model`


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


class Settings(Section):
    scale: str
    seed: Seed = 0  # of the training data and the training
    model: str
    models: dict[Key, Model]
    clips: Geometry = Geometry()
    synbench: SynBench
    photos: Photos = Photos()
    cutouts: Cutouts = Cutouts()
    cache_features: bool = False
    cache_gb: PositiveFloat = 50  # for all cached features together
    clips_per_job: PositiveInt | None = None  # shards evaluation and encoding; None is one job
    evaluation: Evaluation = Evaluation()
    mixes: dict[Key, Annotated[tuple[MixStage, ...], Field(min_length=1)]]
    experiments: dict[Key, Experiment]
    variants: dict[Key, Experiment | None] = Field(default_factory=dict)  # in no table by default
    baselines: dict[Key, Baseline | None] = Field(default_factory=dict)  # null removes one
    ablations: Ablations = Ablations()
    combined: Combined = Combined()
    tables: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # the keys of their rows
    real_footage: tuple[Literal["SSv2", "KTH", "TOMATO", "Walkers", "Everyday"], ...] = ()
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
    speed: Speed = Speed()

    @cached_property
    def tunings(self) -> dict[str, Experiment]:
        return self.experiments | {key: x for key, x in self.variants.items() if x}

    @property
    def methods(self) -> list[str]:
        """What a row can be: a key of `models`, `baselines`, `experiments` or `variants`."""
        return [*self.models, *filter(self.baselines.get, self.baselines), *self.tunings]

    def key_of(self, method: str) -> str:
        """The key of a method's model."""
        built_on = self.tunings.get(method) or self.baselines.get(method)
        return (built_on.model or self.model) if built_on else method

    def reads_flow(self, method: str) -> bool:
        is_injected = method in self.tunings and self.tunings[method].training.flow
        return is_injected or bool(self.baselines.get(method))

    def model_of(self, method: str) -> Model:
        return self.models[self.key_of(method)]

    def parent_of(self, method: str) -> str | None:
        """What it is tested against: its parent if that has the same model, or else that model."""
        if method not in self.tunings:
            return self.key_of(method) if self.baselines.get(method) else None
        parent, own = self.tunings[method].parent, self.key_of(method)
        return parent if parent and self.key_of(parent) == own else own

    def clips_of(self, method: str) -> Geometry:
        if not (shown := method in self.tunings and self.tunings[method].frames):
            return self.clips
        return self.clips.model_copy(
            update={"shown": shown, "frames": max(shown, self.clips.frames)}
        )

    def seeds_of(self, method: str) -> tuple[int, ...]:
        return (self.tunings[method].seeds if method in self.tunings else ()) or (self.seed,)

    def label(self, method: str, model_name: str | None = None) -> str:
        base, experiment = model_name or self.model_of(method).name, self.tunings.get(method)
        if baseline := self.baselines.get(method):
            return (
                f"{base} w/ flow told in words" if baseline.flow == "told" else "Optical flow alone"
            )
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

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, data: Any) -> Any:
        parts = [data.get(key, {}) for key in ("experiments", "variants")]
        return {**data, **inherited(*parts)} if all(isinstance(x, Mapping) for x in parts) else data

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        require(self.model, self.models, "model")
        require("modirect_inst", self.mixes, "mixes")
        for key in self.tunings:
            self._check_tuning(key)
        self._check_baselines()
        self._check_methods()
        self._check_tables()
        self.motion_o.check_models(self.models)
        return self

    def _check_tuning(self, key: str) -> None:
        experiment = self.tunings[key]
        where = "experiments" if key in self.experiments else "variants", key
        tunable = [name for name, model in self.models.items() if model.runs_here or model.replies]
        if experiment.model:
            require(experiment.model, tunable, *where, "model")
        if not experiment.mix:
            return
        require(experiment.mix, self.mixes, *where, "mix")
        for stage in self.mixes[experiment.mix]:
            if self.clips_of(key).shown < 3 and stage.motions.keys() & _TURNING:
                cause = "has turns, which two frames cannot show; set clips.shown to 3 or more"
                refuse(*where, "mix", cause=f"{experiment.mix} {cause}")
            if UNRELATED in (*stage.questions, *stage.every_clip) and not experiment.training.flow:
                cause = f"asks {UNRELATED} questions, which only flow injection can learn from"
                refuse(*where, "mix", cause=f"{experiment.mix} {cause}")
            if stage.clips_in_a_scene % experiment.training.passes:
                cause = (
                    f"must divide the {stage.clips_in_a_scene} clips in a scene of {experiment.mix}"
                )
                refuse(*where, "training", "passes", cause=cause)

    def _check_baselines(self) -> None:
        can_be_told = [key for key, x in self.models.items() if x.runs_here or x.served]
        labels = set()
        for key, baseline in self.baselines.items():
            if key in (*self.models, *self.experiments, *self.variants):
                refuse("baselines", key, cause="is another method's key too")
            if baseline:
                require(baseline.model or self.model, can_be_told, "baselines", key, "model")
                if self.label(key) in labels:
                    refuse("baselines", key, cause="repeats another baseline")
                labels.add(self.label(key))

    def _check_methods(self) -> None:
        if not self.models[self.model].runs_here:
            refuse("model", cause="must have a checkpoint; list other kinds in `tables`")
        names = [model.name for model in self.models.values()]
        for key, model in self.models.items():
            if key in self.tunings or names.count(model.name) > 1:
                refuse("models", key, cause="shares its key or its name with another method")
        labels = list(map(self.label, self.tunings))
        for key, label in zip(self.tunings, labels, strict=True):
            if labels.count(label) > 1:
                section = "experiments" if key in self.experiments else "variants"
                refuse(section, key, "name", cause="is another experiment's name too")
        here = [key for key, model in self.models.items() if model.runs_here]
        for key in "layers", "backbones":
            for name in getattr(self.diagnosis, key):
                require(name, here if key == "backbones" else self.models, "diagnosis", key)
        for name in self.diagnosis.experiments or ():
            require(name, self.tunings, "diagnosis", "experiments")
        require(self.combined.model or self.model, here, "combined", "model")

    def _check_tables(self) -> None:
        known = [*self.models, *self.baselines, *self.experiments, *self.variants]
        for row in self.rows:
            require(row, self.methods, "rows")
        for table, rows in self.tables.items():
            require(table, _TABLES, "tables")
            for row in rows:
                require(row, known, "tables", table)
                if row in self.baselines and table not in _WITH_BASELINES:
                    cause = f"{row} is a baseline, which only {', '.join(_WITH_BASELINES)} take"
                    refuse("tables", table, cause=cause)
                if rows.count(row) > 1:
                    refuse("tables", table, cause=f"lists {row} twice")
        for table, labelled in self.ablations.tables.items():
            for row in filter(None, labelled.values()):
                require(
                    row,
                    [*self.models, *self.experiments, *self.variants],
                    "ablations",
                    "tables",
                    table,
                )
        for column in self.ablations.columns:
            accepted = [*DOMAINS, *REAL_BENCH, *REAL_FOOTAGE, "MVBench"]
            require(column, accepted, "ablations", "columns")
        for column in self.combined.columns:
            accepted = [*DOMAINS, *REAL_BENCH, *REAL_FOOTAGE, VSTAR, "motion_o-MotionBench"]
            require(column, accepted, "combined", "columns")
