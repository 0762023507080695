"""An experiment is a model, a mix of data, and what differs from its parent."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from motionlens.core.section import Label, Section, overlay, refuse, require
from motionlens.settings.recipe import Recipe

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class KindsMix(Section):
    """Scenes of the kinds of motion, which are spread evenly through an experiment's mix."""

    scenes: int = Field(gt=0, le=1_000_000)
    only: tuple[str, ...] = ()  # empty takes every kind
    photos: bool = True  # whether half of the scenes are cut-outs on photos


class Experiment(Section):
    name: Label
    parent: str | None = None  # the experiment that it inherits from and is tested against
    model: str | None = None  # None is the settings' own
    mix: str | None
    videochat2_rows: NonNegativeInt = 0  # shuffled among the mix
    kinds: KindsMix | None = None
    clips: str | None = None  # a key of `clip_lists`, whose training shots are spread through it
    frames: int | None = Field(default=None, ge=2, le=256)  # None is clips.shown
    seeds: tuple[Seed, ...] = Field(default=(), max_length=100)  # none is the settings' own
    training: Recipe = Recipe()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if not (self.mix or self.videochat2_rows or self.clips):
            refuse("mix", cause="is needed, unless there are videochat2_rows or clips")
        if self.kinds and not self.mix:
            refuse("kinds", cause="needs a mix")
        if self.clips and self.training.passes > 2:
            refuse("training", "passes", cause="must be 1 or 2, for a clip and its reversal")
        if self.videochat2_rows and self.training.passes > 1:
            cause = "must be 1, since a row of VideoChat2-IT has one clip"
            refuse("training", "passes", cause=cause)
        if self.kinds and (self.training.passes > 1 or self.videochat2_rows):
            refuse("kinds", cause="needs training.passes to be 1, and no videochat2_rows")
        if len(set(self.seeds)) < len(self.seeds):
            refuse("seeds", cause="lists one twice")
        return self


class Baseline(Section):
    """A use of optical flow that trains nothing."""

    flow: Literal["alone", "told"]  # it answers by itself, or a model is told it in words
    model: str | None = None  # that is told; None is the settings' own

    @model_validator(mode="after")
    def _needs_its_model(self) -> Self:
        if self.flow == "alone" and self.model:
            refuse("model", cause="is for flow: told, since flow alone uses none")
        return self


def inherited(experiments: Mapping[str, Any], variants: Mapping[str, Any]) -> dict[str, Any]:
    """Give each experiment and variant its ancestors' keys. Remove null ones and their variants.

    What is removed stays among the variants as None, so that a table can say why it lacks it.
    """
    for key in experiments.keys() & variants.keys():
        refuse("variants", key, cause="is an experiment's key too")
    kept = {key: x for key, x in experiments.items() if x is not None}
    # A variant's name is its own, since its parent's would label two rows alike.
    named = {
        key: {"name": key, **x} if isinstance(x, Mapping) else x for key, x in variants.items()
    }
    every = {**experiments, **named}
    return {
        "experiments": {key: _with_ancestors(kept, "experiments", [key]) for key in kept},
        "variants": {x: _with_ancestors(every, "variants", [x]) for x in every if x not in kept},
    }


def _with_ancestors(known: Mapping[str, Any], section: str, chain: list[str]) -> Any:
    experiment = known[chain[-1]]
    if not isinstance(experiment, Mapping) or (parent := experiment.get("parent")) is None:
        return experiment
    require(parent, known, section, chain[-1], "parent")
    if parent in chain:
        refuse(section, chain[0], "parent", cause=f"makes a cycle: {' -> '.join([*chain, parent])}")
    base = _with_ancestors(known, section, [*chain, parent])
    return base and (overlay(base, experiment) if isinstance(base, Mapping) else experiment)
