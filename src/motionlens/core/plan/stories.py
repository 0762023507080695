"""Planning Motion-o on synthetic traces: SFT, then GSPO without and with grounding."""

from pathlib import Path
from typing import Any

from motionlens.core import stages
from motionlens.core.plan.data import DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.stages import Report, Row


def story_reports(data: DataPlan, models: ModelPlan) -> list[Report]:
    plan, settings = _StoryPlan(data, models), data.settings
    name, sft = settings.models[settings.model].name, plan.sft()
    tunings = {
        "SFT": (sft, name),
        "SFT + GSPO, no grounding": (plan.gspo(sft, grounding=False), f"{name} w/ SFT"),
        "SFT + GSPO": (plan.gspo(sft, grounding=True), f"{name} w/ SFT"),
    }
    rows = [plan.row(name, None, None)]
    rows += [plan.row(f"{name} w/ {label}", *rest) for label, rest in tunings.items()]
    examples = {"stories": plan.stories(settings.synbench.split)}
    reports = dict.fromkeys(["synthetic", "rewards", "trace"], (tuple(rows), examples))
    reports |= dict.fromkeys(["figure1", "figure2", "figure3"], ((), {}))  # diagrams
    return [
        data.add(Report(name=f"motion_o_{name}", scale=settings.scale, rows=shown, examples=files))
        for name, (shown, files) in reports.items()
    ]


class _StoryPlan:
    def __init__(self, data: DataPlan, models: ModelPlan) -> None:
        self._data, self._models, self._settings = data, models, data.settings
        self._own = data.settings.motion_o

    def stories(self, use: Any, brief: bool | None = None) -> Path:
        stories, is_trained_on = self._own.stories, use in ("sft", "gspo")
        stage = stages.MakeStories(
            name=use,
            use=use,
            count=getattr(stories, use if is_trained_on else "test"),
            objects=stories.objects,
            turning=stories.turning,
            brief=stories.brief if brief is None else brief,
            clips=self._settings.clips,
            seed=self._settings.seed if is_trained_on else self._settings.synbench.seed,
        )
        return self._data.add(stage).output

    def sft(self) -> Path:
        stage = stages.Train(
            name="motion_o_sft", **self._on("sft"), recipe=self._own.sft, seed=self._settings.seed
        )
        return self._data.add(stage).output

    def gspo(self, sft: Path, grounding: bool) -> Path:
        stage = stages.Reinforce(
            name="motion_o_gspo" + "_no_grounding" * (not grounding),
            **self._on("gspo"),
            adapter=sft,
            recipe=self._own.gspo if grounding else self._own.gspo.without_grounding,
            seed=self._settings.seed,
        )
        return self._data.add(stage).output

    def row(self, label: str, adapter: Path | None, parent: str | None) -> Row:
        """The untuned model is always told the format: it has no other way to know it."""
        split = self._settings.synbench.split
        examples = self.stories(split, brief=None if adapter else False)
        stage = stages.Evaluate(
            name=f"{self._data.stages[adapter.parent].name if adapter else 'untuned'}-on-stories",
            **self._on(split, examples),
            adapter=adapter,
            max_new_tokens=self._own.gspo.max_new_tokens,
            batch_size=self._own.batch_size,
        )
        records = {"stories": self._data.add(stage).output}
        return Row(
            label=label,
            parent=parent,
            records=records,
            adapter=adapter,
            published_as=None,
            published={},
        )

    def _on(self, use: str, reworded: Path | None = None) -> dict[str, Any]:
        key, examples = self._settings.model, self.stories(use)
        features = self._models.features(key, f"stories-{use}", examples)
        return self._models.model_on(key, reworded or examples) | {"features": features}
