"""Planning the experiment that neither paper ran: the motion loss, crossed with motion tags."""

from functools import cache, partial
from pathlib import Path

from motionlens.datasets.stgr.tasks import Tags
from motionlens.planning.data import plan_available
from motionlens.planning.planner import Planner, StudyPlan
from motionlens.report.stage import Report, Row
from motionlens.settings.catalogue import MOTION_O
from motionlens.settings.recipe import Auxiliary
from motionlens.stages.evaluation import Evaluate
from motionlens.stages.training import Train
from motionlens.studies.combined.settings import CombinedSettings
from motionlens.studies.motion_o.plan import Method, MotionOPlan
from motionlens.studies.motion_o.plan_stgr import Variant
from motionlens.studies.motion_o.plan_stories import STORIES, StoryPlan
from motionlens.studies.motion_o.settings import TEST

# Its label; its tags; whether it has the motion loss; the row that it is tested against.
_ROWS: tuple[tuple[str, Tags, bool, str | None], ...] = (
    ("Neither", "none", False, None),
    ("DeltaDirect", "none", True, "Neither"),
    ("Motion tags", "discrete", False, "Neither"),
    ("Both", "discrete", True, "Motion tags"),
)
TAGGED = [label for label, tags, *_ in _ROWS if tags != "none"]


class CombinedPlan(StudyPlan[CombinedSettings]):
    """Plans the four rows, all tuned on the same clips by Motion-o's SFT."""

    def __init__(self, planner: Planner) -> None:
        super().__init__(planner)
        self._key = self.settings.combined.model or self.settings.model
        self._motion_o, self._stories = MotionOPlan(planner), StoryPlan(planner, self._key)
        self._traced = STORIES if self.settings.combined.data == "stories" else TEST

    def table(self, name: str) -> Report:
        test = self._stories.test if self._traced == STORIES else self._motion_o.stgr.test
        sets = {self._traced: test, **self._motion_o.sets(self.settings.combined.columns)}
        examples, absent = plan_available(sets)
        rows = tuple(self._row(*row, list(examples)) for row in _ROWS)
        noted, _ = plan_available({"The training data": self._training_data})
        return self.report(
            name, rows=rows, columns=tuple(sets), examples=examples, absent=absent, noted=noted
        )

    def _training_data(self) -> Path:
        stage = self.stages[self._sft("discrete", has_loss=False).parent]
        assert isinstance(stage, Train)
        return stage.examples

    def _row(
        self, label: str, tags: Tags, has_loss: bool, parent: str | None, names: list[str]
    ) -> Row:
        method = Method(label, self._key, tags, parent, cache(partial(self._sft, tags, has_loss)))
        traced = [name for name in names if name == TEST or name in MOTION_O]
        direction = {x: partial(self._records, method, x) for x in names if x not in traced}
        answers = self._motion_o.answers(method, traced, judged=True)
        records, absent = plan_available({**direction, **answers})
        return Row(label=label, parent=parent, records=records, absent=absent)

    def _sft(self, tags: Tags, has_loss: bool) -> Path:
        sft = self.settings.motion_o.sft  # as it stands, so that Motion-o's run is shared
        auxiliary = Auxiliary(pooling="box") if has_loss else sft.auxiliary
        loss = {"motion_loss_weight": float(has_loss), "auxiliary": auxiliary}
        recipe = sft.model_copy(update=loss)
        suffix = "_deltadirect" if has_loss else ""
        if self._traced == STORIES:
            return self._stories.sft(tags == "discrete", recipe, suffix)
        return self._motion_o.stgr.sft(self._key, Variant(tags=tags), recipe, suffix)

    def _records(self, method: Method, name: str) -> Path:
        assert method.adapter
        if name == STORIES:
            return self._stories.records(method.adapter(), method.told != "none")
        adapter, examples = method.adapter(), self.data.examples(name)
        stage = Evaluate(
            name=f"{self.stages[adapter.parent].name}-on-{name}",
            **self.models.with_adapter(self._key, adapter, examples),
            features=self.models.features(self._key, name, examples),
            max_new_tokens=1,  # it is scored by its options, since it would reply with a trace
        )
        return self.stages.add(stage).output
