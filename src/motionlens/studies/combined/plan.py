"""Planning the experiment that neither paper ran: help in seeing motion, crossed with its tags."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from motionlens.datasets.stgr.tasks import Tags
from motionlens.methods import marks_of, methods_of
from motionlens.planning.data import plan_available
from motionlens.planning.planner import Planner, StudyPlan
from motionlens.report.stage import Report, Row
from motionlens.settings.catalogue import MOTION_O
from motionlens.settings.recipe import Auxiliary, Recipe
from motionlens.stages.evaluation import Evaluate
from motionlens.stages.training import Train
from motionlens.studies.combined.settings import CombinedSettings
from motionlens.studies.motion_o.plan import MotionOPlan, RowPlan
from motionlens.studies.motion_o.plan_stgr import Variant
from motionlens.studies.motion_o.plan_stories import SFT, STORIES, StoryPlan
from motionlens.studies.motion_o.settings import TEST

Seeing = Literal["", "deltadirect", "flow"]  # what helps the model to see motion, if anything


class Cross(NamedTuple):
    label: str
    tags: Tags
    seeing: Seeing
    parent: str | None  # the row that it is tested against


ROWS = (
    Cross("Neither", "none", "", None),
    Cross("DeltaDirect", "none", "deltadirect", "Neither"),
    Cross("Motion tags", "discrete", "", "Neither"),
    Cross("Both", "discrete", "deltadirect", "Motion tags"),
    Cross("Flow injection", "none", "flow", "Neither"),
    Cross("Flow injection and tags", "discrete", "flow", "Motion tags"),
)


class CombinedPlan(StudyPlan[CombinedSettings]):
    """Plans the rows, which are all tuned on the same clips by Motion-o's SFT."""

    def __init__(self, planner: Planner) -> None:
        super().__init__(planner)
        self._key = self.settings.combined.model or self.settings.model
        self._motion_o = MotionOPlan(planner)
        self._stories = StoryPlan(planner, self._key, self.settings.combined.stories)
        self._traced = STORIES if self.settings.combined.data == "stories" else TEST
        motion_o = self.settings.motion_o
        self._own_recipe = motion_o.story_recipe if self._traced == STORIES else motion_o.sft

    def table(self, name: str) -> Report:
        test = self._stories.test if self._traced == STORIES else self._motion_o.stgr.test
        sets = {self._traced: test, **self._motion_o.sets(self.settings.combined.columns)}
        examples, absent = plan_available(sets)
        rows = tuple(self._row(cross, list(examples)) for cross in ROWS)
        noted, _ = plan_available({"The training data": self._training_data})
        adapters = [row.adapter for row in rows if row.adapter and self._traced == TEST]
        return self.report(
            name,
            rows=rows,
            columns=tuple(sets),
            examples=examples,
            absent=absent,
            noted=noted,
            trained_on=self._motion_o.unscored_mixes(adapters, examples),
        )

    def _training_data(self) -> Path:
        stage = self.stages[self._sft("discrete", "").parent]
        assert isinstance(stage, Train)
        return stage.examples

    def _row(self, cross: Cross, names: list[str]) -> Row:
        label, tags, seeing, parent = cross
        method = RowPlan(label, self._key, tags, parent, cache(partial(self._sft, tags, seeing)))
        traced = [name for name in names if name == TEST or name in MOTION_O]
        direction: dict[str, Callable[[], Path]]
        direction = {x: partial(self._records, method, x) for x in names if x not in traced}
        answers = self._motion_o.answers(method, traced, judged=True)
        records, absent = plan_available({**direction, **answers})
        adapter = method.adapter() if method.adapter and records else None
        return Row(
            label=label,
            parent=parent,
            records=records,
            absent=absent,
            adapter=adapter,
            marks=marks_of(methods_of(self._recipe(seeing))),
        )

    def _sft(self, tags: Tags, seeing: Seeing) -> Path:
        """Plan Motion-o's SFT with one way of seeing. If that is its own, the run is shared."""
        recipe = self._recipe(seeing)
        is_its_own = seeing != "deltadirect" and (
            methods_of(recipe)[0].name == methods_of(self._own_recipe)[0].name
        )
        suffix = "" if is_its_own else f"_{seeing or 'plain'}"
        if self._traced == STORIES:
            return self._stories.sft(tags == "discrete", recipe, suffix)
        return self._motion_o.stgr.sft(self._key, Variant(tags=tags), recipe, suffix)

    def _recipe(self, seeing: Seeing) -> Recipe:
        """Return Motion-o's recipe for SFT, with this way of seeing in place of its own."""
        combined, own = self.settings.combined, self._own_recipe
        changes: dict[str, Any] = {"motion_loss_weight": 0.0}
        injection = methods_of(own)[0].name  # or plain tuning, which is no key of `methods`
        changes["methods"] = {name: keys for name, keys in own.methods.items() if name != injection}
        if seeing != "flow":
            changes |= {"flow": False, "flow_details": False, "flow_speed": False}
        elif not own.flow:
            rate = combined.flow_learning_rate
            changes |= {"flow": True, "flow_details": True, "head_learning_rate": rate}
        if seeing == "deltadirect":
            changes["motion_loss_weight"] = combined.motion_loss_weight
            changes["auxiliary"] = Auxiliary(pooling="box")
            changes["head_learning_rate"] = combined.head_learning_rate or own.head_learning_rate
        return own.model_copy(update=changes)

    def _records(self, method: RowPlan, name: str) -> Path:
        assert method.adapter
        if name == STORIES:
            adapter = method.adapter()
            # Motion-o asks the same run about frozen twins too.
            is_shared = self.stages[adapter.parent].name == SFT and not self._stories.has_own_count
            return self._stories.records(adapter, method.told != "none", with_frozen=is_shared)
        name = self.settings.examples_of(name)
        adapter, examples = method.adapter(), self.data.examples(name)
        stage = Evaluate(
            name=f"{self.stages[adapter.parent].name}-on-{name}",
            **self.models.with_adapter(self._key, adapter, examples),
            features=self.models.features(self._key, name, examples, tuned=True),
            max_new_tokens=1,  # it is scored by its options, since it would reply with a trace
        )
        return self.stages.add(stage).output
