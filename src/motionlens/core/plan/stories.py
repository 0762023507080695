"""Planning Motion-o on synthetic traces: SFT, then GSPO without and with grounding."""

from pathlib import Path
from typing import Any

from motionlens.core import stages
from motionlens.core.plan.data import DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.recipe import Recipe
from motionlens.core.stages import Report, Row

STORIES, SFT = "stories", "motion_o_sft"


def story_reports(data: DataPlan, models: ModelPlan) -> list[Report]:
    plan, settings = StoryPlan(data, models, data.settings.model), data.settings
    name, sft = settings.models[settings.model].name, plan.sft(True, settings.motion_o.sft)
    tunings = {
        name: (None, None),
        f"{name} w/ SFT": (sft, name),
        f"{name} w/ SFT + GSPO, no grounding": (plan.gspo(sft, grounding=False), f"{name} w/ SFT"),
        f"{name} w/ SFT + GSPO": (plan.gspo(sft, grounding=True), f"{name} w/ SFT"),
    }
    rows = tuple(
        Row(label=label, parent=parent, records={STORIES: plan.records(adapter)}, adapter=adapter)
        for label, (adapter, parent) in tunings.items()
    )
    reports = dict.fromkeys(["synthetic", "rewards", "trace"], (rows, {STORIES: plan.test()}))
    reports |= dict.fromkeys(["figure1", "figure2", "figure3"], ((), {}))  # diagrams
    return [
        data.add(Report(name=f"motion_o_{name}", scale=settings.scale, rows=shown, examples=files))
        for name, (shown, files) in reports.items()
    ]


class StoryPlan:
    def __init__(self, data: DataPlan, models: ModelPlan, key: str) -> None:
        self._data, self._models, self._settings = data, models, data.settings
        self._own, self._key = data.settings.motion_o, key

    def test(self) -> Path:
        return self._stories(self._settings.synbench.split)

    def sft(self, tags: bool, recipe: Recipe, suffix: str = "") -> Path:
        name = f"{SFT}{'' if tags else '_none'}{suffix}"
        on = self._on("sft", tags=tags)
        return self._data.add(
            stages.Train(name=name, recipe=recipe, seed=self._settings.seed, **on)
        ).output

    def gspo(self, sft: Path, grounding: bool) -> Path:
        stage = stages.Reinforce(
            name="motion_o_gspo" if grounding else "motion_o_gspo_no_grounding",
            **self._on("gspo"),
            adapter=sft,
            recipe=self._own.gspo if grounding else self._own.gspo.without_grounding,
            seed=self._settings.seed,
        )
        return self._data.add(stage).output

    def records(self, adapter: Path | None, tags: bool = True) -> Path:
        """The untuned model is always told the format: it has no other way to know it."""
        wording = {"tags": tags} if adapter else {"brief": False}
        stage = stages.Evaluate(
            name=f"{self._data.stages[adapter.parent].name if adapter else 'untuned'}-on-stories",
            **self._on(self._settings.synbench.split, **wording),
            adapter=adapter,
            max_new_tokens=self._own.gspo.max_new_tokens,
            batch_size=self._own.batch_size,
        )
        return self._data.add(stage).output

    def _stories(self, use: Any, **wording: Any) -> Path:
        stories, is_trained_on = self._own.stories, use in ("sft", "gspo")
        wording.setdefault("brief", stories.brief)
        stage = stages.MakeStories(
            name=use,
            use=use,
            count=getattr(stories, use if is_trained_on else "test"),
            objects=stories.objects,
            turning=stories.turning,
            clips=self._settings.clips,
            seed=self._settings.seed if is_trained_on else self._settings.synbench.seed,
            **wording,
        )
        return self._data.add(stage).output

    def _on(self, use: str, **wording: bool) -> dict[str, Any]:
        """In any wording, they have the same frames."""
        features = self._models.features(self._key, f"stories-{use}", self._stories(use))
        return self._models.model_on(self._key, self._stories(use, **wording)) | {
            "features": features
        }
