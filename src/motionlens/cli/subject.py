"""What a command's MODEL stands for, and the settings that it runs under."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from motionlens.cluster.invocation import HOME, read_arguments, settings_of
from motionlens.core import stages
from motionlens.core.config import DEFAULT_SCALE
from motionlens.core.errors import InputError
from motionlens.core.example import read_examples
from motionlens.core.files import fingerprint
from motionlens.core.flow import FLOW_WEIGHTS
from motionlens.core.model_settings import Model
from motionlens.core.plan.own import OwnPlan
from motionlens.core.section import overlay
from motionlens.core.settings import Evaluation, Geometry
from motionlens.datasets.annotations import read_document, typed
from motionlens.datasets.stgr.prompts import opening_of
from motionlens.models.checkpoints import newest
from motionlens.models.label import LABEL, Label

_KEY = "own"
_UNLISTED = {  # a scale's own values are sized for the models that it lists
    "clips": {"shown": Geometry().shown},
    "evaluation": {"max_new_tokens": Evaluation().max_new_tokens},
    "cache_features": False,
}
_ADAPTERS = ("adapter_model.safetensors", "tuned.safetensors", FLOW_WEIGHTS)


class _Found(NamedTuple):
    model: Model
    adapter: Path | None = None
    frames: int | None = None  # that it was tuned on
    opening: str | None = None


@dataclass(frozen=True)
class Subject:
    plan: OwnPlan
    is_tuned: bool
    opening: str | None  # how the prompts began, if it was tuned on traces


@dataclass(frozen=True)
class Choice:
    """The arguments that the commands share."""

    model: str
    frames: int | None = None
    config: Sequence[str] = ()
    configfile: Path | None = None
    served: Mapping[str, Any] | None = None

    def subject(self, laptop_scenes: int | None = None, **of_model: Any) -> Subject:
        """Find the model, and plan for it with `of_model` changed in its entry of `models`.

        `laptop_scenes` sizes SynBench at laptop scale, unless the user has.
        """
        files = [self.configfile] if self.configfile else []
        arguments = [f"--configfile={file}" for file in files]
        _, config = read_arguments(arguments + ["--config", *self.config] * bool(self.config))
        given = settings_of(HOME, config, files)
        known, sizes = given.models, ("scenes", "control_scenes")
        is_sized = given.scale != DEFAULT_SCALE or config.get("synbench", {}).keys() & set(sizes)
        if laptop_scenes and not is_sized:
            config = overlay(config, {"synbench": dict.fromkeys(sizes, laptop_scenes)})
        model, adapter, frames, opening = self._find(known)
        key = next((key for key, other in known.items() if _is_same(model, other)), _KEY)

        defaults = _UNLISTED if key == _KEY else {}
        config = overlay(overlay(defaults, _shown(frames)), overlay(config, _shown(self.frames)))
        settings = settings_of(HOME, config, files)

        if model.checkpoint and (folder := Path(model.checkpoint).resolve()).is_dir():
            # Its revision is then how new weights are noticed.
            of_model |= {"checkpoint": str(folder), "revision": fingerprint([folder])}
        models = settings.models | {key: model.model_copy(update=of_model)}
        settings = settings.model_copy(update={"model": key, "models": models})
        return Subject(OwnPlan(settings, HOME, adapter), bool(adapter), opening)

    def _find(self, known: Mapping[str, Model]) -> _Found:
        folder, name = Path(self.model), " ".join(self.model.split())[-100:]
        if not name:
            raise InputError("MODEL is empty; give a hub id or a folder")
        if self.served:
            served = {"name": name, "served": {"model": self.model, **self.served}}
            return _Found(typed(TypeAdapter(Model), served, "--url"))
        listed = next((x for key, x in known.items() if self.model in (key, x.checkpoint)), None)
        if not os.path.isdir(folder):  # noqa: PTH112 (Path's raises for a name that is too long)
            return _Found(
                listed or Model(name=name, checkpoint=self.model, revision=newest(self.model))
            )
        whole = Model(name=name, checkpoint=str(folder := folder.resolve()))
        if (folder / LABEL).exists():
            label = read_document(folder / LABEL, Label)
            model = (label.base or whole).model_copy(update={"name": name})
            return _Found(model, folder if label.base else None, label.frames)
        if any((folder / file).exists() for file in _ADAPTERS):
            return _of_the_workflow(folder, name)
        return _Found(listed or whole)


def _of_the_workflow(adapter: Path, name: str) -> _Found:
    """Its stage's settings name the model under it, and the examples that it learned from."""
    file = adapter.with_name(stages.SETTINGS)
    if not (adapter.match(f"{stages.ROOT}/*/*/adapter") and file.exists()):
        raise InputError(f"{adapter}: is an adapter with no {LABEL}, and not in {stages.ROOT}")
    root, training = adapter.parents[len(stages.ROOT.parts) + 2], stages.read_stage(file)
    assert isinstance(training, stages.Train | stages.Reinforce)
    fetch = stages.read_stage(root / training.model.with_name(stages.SETTINGS))
    source = fetch.model_dump(include={"checkpoint", "revision", "random", "assembled"})
    if source["checkpoint"] and (root / source["checkpoint"]).is_dir():
        source["checkpoint"] = str(root / source["checkpoint"])
    model = Model(name=name, frame_size=training.frame_size, precision=training.precision, **source)
    examples = read_examples(root / training.examples)
    opening = next(filter(None, map(opening_of, examples)), None)
    return _Found(model, adapter, max(x.source.sampled for x in examples), opening)


def _is_same(one: Model, other: Model) -> bool:
    fields = {"checkpoint", "random", "assembled", "served", "lmms_eval", "replies"}
    return one.model_dump(include=fields) == other.model_dump(include=fields)


def _shown(frames: int | None) -> dict[str, Any]:
    return {"clips": {"shown": frames, "frames": max(frames, Geometry().frames)}} if frames else {}
