"""Planning Motion-o on synthetic traces: SFT, then each run of GSPO."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from motionlens.core.marks import Mark
from motionlens.methods import marks_of, methods_of
from motionlens.planning.planner import Planner, StudyPlan
from motionlens.report.stage import Report, Row
from motionlens.settings.recipe import Recipe
from motionlens.stages.evaluation import Evaluate
from motionlens.stages.training import Train
from motionlens.studies.motion_o.runs import OURS, PAPERS, SHUFFLED, UNGROUNDED, Run
from motionlens.studies.motion_o.settings import MotionOSettings
from motionlens.studies.motion_o.stages import MakeStories, Reinforce

STORIES, SFT = "stories", "motion_o_sft"

_PUBLISHED, _OF_THE_PAPER = "Motion-o (Qwen2.5-VL-7B)", (UNGROUNDED, PAPERS)


class StoryPlan(StudyPlan[MotionOSettings]):
    def __init__(self, planner: Planner, key: str, sft_count: int | None = None) -> None:
        """Plan for the model with this key. `sft_count` replaces `motion_o.stories.sft`."""
        super().__init__(planner)
        stories = self.settings.motion_o.stories
        self._key, self._counts = key, {"sft": sft_count or stories.sft, "gspo": stories.gspo}
        self.has_own_count = self._counts["sft"] != stories.sft

    def tunings(self, name: str) -> Report:
        """Plan a report on the untuned model, its SFT, and each run of GSPO."""
        untuned = self._row(self.settings.models[self._key].name, None, [None])
        rows = untuned, *self._tuned_rows(parent=untuned.label)
        return self.report(name, rows=rows, examples={STORIES: self.test()})

    def claims(self, name: str) -> Report:
        """Plan a report on SFT and each run of GSPO, with the paper's accuracy of their tags."""
        sft, *_ = rows = self._tuned_rows(parent=None)
        published = self.published("motion_o_tableS4")
        figures = {run.after(sft.label): published[_PUBLISHED + run.label] for run in _OF_THE_PAPER}
        figures[sft.label] = published[f"{_PUBLISHED}, SFT only"]
        rows = [row.model_copy(update={"published": figures.get(row.label, {})}) for row in rows]
        return self.report(name, rows=tuple(rows), examples={STORIES: self.test()})

    def _tuned_rows(self, parent: str | None) -> list[Row]:
        motion_o = self.settings.motion_o
        base, sft = self.settings.models[self._key].name, self.sft(True, motion_o.story_recipe)
        tuned, marks = f"{base} w/ SFT", marks_of(methods_of(motion_o.story_recipe))
        rows = [self._row(tuned, parent, [sft], marks)]
        seeds = motion_o.stories.seeds or (self.settings.seed,)
        for run in SHUFFLED, UNGROUNDED, OURS, PAPERS:
            adapters = [self.gspo(sft, run, seed) for seed in seeds]
            rows.append(self._row(run.after(tuned), tuned, adapters, (*marks, *run.marks)))
        return rows

    def _row(
        self,
        label: str,
        parent: str | None,
        adapters: Sequence[Path | None],
        marks: tuple[Mark, ...] = (),
    ) -> Row:
        """Plan a row, which has an adapter for each of its seeds."""
        records, *reruns = ({STORIES: self.records(adapter)} for adapter in adapters)
        return Row(
            label=label,
            parent=parent,
            records=records,
            reruns=tuple(reruns),
            seeds=self.settings.motion_o.stories.seeds if reruns else (),
            adapter=adapters[0],
            marks=marks,
        )

    def test(self) -> Path:
        return self._stories(self.settings.synbench.split)

    def sft(self, tags: bool, recipe: Recipe, suffix: str = "") -> Path:
        name, seed = f"{SFT}{'' if tags else '_none'}{suffix}", self.settings.seed
        stage = Train(name=name, recipe=recipe, seed=seed, **self._on("sft", tags=tags))
        return self.stages.add(stage).output

    def gspo(self, sft: Path, run: Run, seed: int) -> Path:
        name = f"motion_o_gspo{run.suffix}"
        stage = Reinforce(
            name=name if seed == self.settings.seed else f"{name}-seed{seed}",
            **self._on("gspo", seed=seed),
            adapter=sft,
            **run.fields(self.settings.motion_o.gspo),
            seed=seed,
        )
        return self.stages.add(stage).output

    def records(self, adapter: Path | None, tags: bool = True, with_frozen: bool = True) -> Path:
        """Plan a model's traces. The untuned one is told the format, which it cannot know."""
        wording = {"with_frozen": with_frozen} | ({"tags": tags} if adapter else {"brief": False})
        stage = Evaluate(
            name=f"{self.stages[adapter.parent].name if adapter else 'untuned'}-on-stories",
            **self._on(self.settings.synbench.split, **wording),
            adapter=adapter,
            **self.models.signal_fields(adapter),
            max_new_tokens=self.settings.motion_o.gspo.max_new_tokens,
            batch_size=self.settings.motion_o.batch_size,
        )
        return self.stages.add(stage).output

    def _stories(self, use: Any, seed: int | None = None, **wording: Any) -> Path:
        stories, is_trained_on = self.settings.motion_o.stories, use in self._counts
        wording.setdefault("brief", stories.brief)
        if seed is None:
            seed = self.settings.seed if is_trained_on else self.settings.synbench.seed
        stage = MakeStories(
            name=use,
            use=use,
            count=self._counts.get(use, stories.test),
            objects=stories.objects,
            turning=stories.turning,
            clips=self.settings.clips,
            seed=seed,
            **wording,
        )
        return self.stages.add(stage).output

    def _on(self, use: str, seed: int | None = None, **wording: Any) -> dict[str, Any]:
        """Return the fields that put the model on stories. All wordings share their features."""
        shown, examples = self._stories(use, seed), self._stories(use, seed, **wording)
        features = self.models.features(self._key, f"stories-{use}", shown, tuned=True)
        return self.models.model_on(self._key, examples) | {"features": features}
