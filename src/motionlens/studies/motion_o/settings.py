"""The settings of Motion-o (arXiv 2603.18856), and of our synthetic traces."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from motionlens.core.section import Key, Label, Section, overlay, refuse, require
from motionlens.datasets.stgr.tasks import Tags, Task
from motionlens.settings.catalogue import MOTION_O
from motionlens.settings.gspo import Gspo
from motionlens.settings.recipe import Recipe
from motionlens.settings.shared import Protocol, Settings

TEST = "STGR"  # the name of the held-out rows


class Mix(Section):
    """The most rows of each task."""

    spatio_temporal: NonNegativeInt = 0
    temporal: NonNegativeInt = 0
    temporal_mcq: NonNegativeInt = 0
    visual: NonNegativeInt = 0
    mcq: NonNegativeInt = 0
    free_form: NonNegativeInt = 0

    @property
    def counts(self) -> dict[Task, int]:
        return {Task[key.upper()]: count for key, count in self if count}

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.counts:
            refuse(cause="needs rows of some task")
        return self


GSPO_MIX = "gspo"
_MIXES = {  # appendix A.1
    "motion_o": Mix(spatio_temporal=7047, mcq=13_000, free_form=2000, temporal=491),
    "open_o3_mcot": Mix(spatio_temporal=6849, mcq=817, free_form=142, temporal=30),
    GSPO_MIX: Mix(spatio_temporal=12_047, mcq=12_998, free_form=2000, temporal=2279, visual=5000),
}
_TABLES = ("table1", "table2", "tableS4", "tableS5", "tokens")


class Stories(Section):
    """How many clips each use gets, and what happens in them."""

    sft: int = Field(default=10_000, gt=0, le=1_000_000)
    gspo: int = Field(default=2_000, gt=0, le=1_000_000)
    test: int = Field(default=1_000, ge=2, le=1_000_000)
    objects: int = Field(default=2, ge=1, le=3)  # at most, of which the question names one
    turning: float = Field(default=0.1, ge=0, le=1)  # of the faster ones, if 3 frames are shown
    brief: bool = False  # whether tuned models get the question without the format's description
    recipe: Recipe | None = None  # of their SFT; None is motion_o.sft

    @model_validator(mode="after")
    def _recipe_fits(self) -> Self:
        if self.recipe:
            _check_sft(self.recipe, "recipe", branches=[None, "boxes"])
            if self.recipe.branch and self.objects > 1:
                refuse("objects", cause="must be 1, since the branch `boxes` finds one in a frame")
        return self


def _check_sft(recipe: Recipe, key: str, branches: Sequence[str | None]) -> None:
    if recipe.passes > 1:
        refuse(key, "passes", cause="must be 1, since a trace has one clip")
    if recipe.branch not in branches or recipe.encoder_learning_rate:
        refuse(key, cause="can have no such branch and no tuned encoder, since GSPO trains neither")
    if recipe.flow and not recipe.lora:
        refuse(key, "lora", cause="is needed with flow, since GSPO trains it alone")


class Stgr(Section):
    mixes: dict[Key, Mix] = Field(default_factory=dict, validate_default=True)
    # The paper states none of these.
    stride: float | None = Field(default=1.0, ge=1 / 6)  # seconds between added keyframes
    held_out: float = Field(default=0.1, gt=0, lt=1)  # of the videos
    test: int = Field(default=700, ge=2)  # the most rows that are asked of those
    seed: NonNegativeInt = 0  # of that split
    leave_out_bad_rows: bool = False

    @field_validator("mixes", mode="before")
    @classmethod
    def _over_the_papers(cls, mixes: Any) -> Any:
        papers = {name: mix.model_dump() for name, mix in _MIXES.items()}
        return overlay(papers, mixes) if isinstance(mixes, Mapping) else mixes


class Frames(Section):
    training: int = Field(default=32, ge=2, le=256)  # appendix F.1
    evaluation: int = Field(default=64, ge=2, le=256)
    pixels: int = Field(default=105_369, ge=32 * 32)  # the most in a frame: its code's


class Tuning(Section):
    name: Label
    mix: str = "motion_o"  # for SFT


class MotionO(Section):
    stories: Stories = Stories()
    stgr: Stgr = Stgr()
    frames: Frames = Frames()
    sft: Recipe = Recipe()
    gspo: Gspo = Gspo()
    tuned: dict[Key, Tuning | None] = Field(default_factory=dict)  # by the model that it starts as
    baselines: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by table
    prompted: dict[Key, Tags] = Field(default_factory=dict)  # baselines that are told of traces
    published_as: dict[Key, Label] = Field(default_factory=dict)  # the paper's row of a baseline
    judge: str | None = None  # of V-STaR's answers
    zero_shot_share: float = Field(default=0.1, gt=0, le=1)  # of V-STaR, in Table S5
    max_new_tokens: int = Field(default=2048, gt=0, le=16_384)  # on benchmarks: its code's
    repetition_penalty: float = Field(default=1, ge=1, le=2)  # on V-STaR and the held-out rows
    batch_size: PositiveInt = 8  # clips that are traced at once; changes the speed alone

    @property
    def story_recipe(self) -> Recipe:
        return self.stories.recipe or self.sft

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.stories.gspo % self.gspo.prompts:
            cause = f"must be a multiple of gspo.prompts ({self.gspo.prompts})"
            refuse("stories", "gspo", cause=cause)
        _check_sft(self.sft, "sft", branches=[None])
        if self.sft.flow:
            refuse("sft", "flow", cause="is for stories.recipe, since STGR has photos too")
        if set(self.gspo.terms) == {"grounding"}:
            refuse("gspo", "terms", cause="needs another than grounding, which one run leaves out")
        sft_mixes = sorted(self.stgr.mixes.keys() - {GSPO_MIX})
        for key, tuning in self.tuned.items():
            if tuning:
                require(tuning.mix, sft_mixes, "tuned", key, "mix")
        return self


class MotionOSettings(Settings):
    motion_o: MotionO = MotionO()

    def protocol_of(self, name: str) -> Protocol:
        if name not in (*MOTION_O, TEST):
            return super().protocol_of(name)
        frames = self.motion_o.frames
        return Protocol(frames.evaluation, self.motion_o.max_new_tokens, pixels=frames.pixels)

    @property
    def unlisted_models(self) -> set[str]:
        rows = (key for keys in self.motion_o.baselines.values() for key in keys)
        return {*self.motion_o.tuned, *rows, *filter(None, [self.motion_o.judge])}

    @model_validator(mode="after")
    def _motion_o_resolves(self) -> Self:
        motion_o, models = self.motion_o, self.models
        local, askable = self.local_models, self.askable_models
        for key in motion_o.tuned:
            require(key, local, "motion_o", "tuned")
        for key in motion_o.prompted:
            require(key, askable, "motion_o", "prompted")
        for key in motion_o.published_as:
            require(key, models, "motion_o", "published_as")
        if motion_o.judge:
            require(motion_o.judge, askable, "motion_o", "judge")
        for table, keys in motion_o.baselines.items():
            require(table, _TABLES, "motion_o", "baselines")
            accepted = {"table1": models, "table2": models, "tokens": local}.get(table, askable)
            for key in keys:
                require(key, accepted, "motion_o", "baselines", table)
                if keys.count(key) > 1:
                    refuse("motion_o", "baselines", table, cause=f"lists {key} twice")
        names = [x.name for x in models.values()] + [x.name for x in motion_o.tuned.values() if x]
        if len(set(names)) < len(names):
            refuse("motion_o", "tuned", cause="a name is another row's too")
        return self
