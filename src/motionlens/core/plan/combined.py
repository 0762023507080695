"""Planning the experiment that neither paper ran: the motion loss, crossed with motion tags."""

from functools import cache, partial
from pathlib import Path

from motionlens.core import stages
from motionlens.core.catalogue import MOTION_O
from motionlens.core.motion_o import Tags
from motionlens.core.plan.data import DataPlan, gathered
from motionlens.core.plan.models import ModelPlan
from motionlens.core.plan.motion_o import TEST, Method, MotionOPlan
from motionlens.core.plan.stgr import Variant
from motionlens.core.plan.stories import STORIES, StoryPlan
from motionlens.core.recipe import Auxiliary
from motionlens.core.stages import Report, Row

# Its label; its tags; whether it has the motion loss; the row that it is tested against.
_ROWS: tuple[tuple[str, Tags, bool, str | None], ...] = (
    ("Neither", "none", False, None),
    ("DeltaDirect", "none", True, "Neither"),
    ("Motion tags", "discrete", False, "Neither"),
    ("Both", "discrete", True, "Motion tags"),
)
TAGGED = [label for label, tags, *_ in _ROWS if tags != "none"]


class CombinedPlan:
    """All four are tuned on the same clips, by Motion-o's SFT."""

    def __init__(self, data: DataPlan, models: ModelPlan, motion_o: MotionOPlan) -> None:
        self._data, self._models, self._motion_o = data, models, motion_o
        self._settings, self._own = data.settings, data.settings.combined
        self._key = self._own.model or data.settings.model
        self._stories = StoryPlan(data, models, self._key)
        self._traced = STORIES if self._own.data == "stories" else TEST

    def report(self) -> Report:
        sets = {
            self._traced: self._stories.test
            if self._traced == STORIES
            else self._motion_o.stgr.test
        }
        sets |= self._motion_o.sets(self._own.columns)
        examples, absent = gathered(sets)
        rows = tuple(self._row(*row, list(examples)) for row in _ROWS)
        noted, _ = gathered({"The training data": self._training_data})
        scale, names = self._settings.scale, tuple(sets)
        return self._data.add(
            Report(
                name="combined",
                scale=scale,
                rows=rows,
                columns=names,
                examples=examples,
                absent=absent,
                noted=noted,
            )
        )

    def _training_data(self) -> Path:
        stage = self._data.stages[self._sft("discrete", has_loss=False).parent]
        assert isinstance(stage, stages.Train)
        return stage.examples

    def _row(
        self, label: str, tags: Tags, has_loss: bool, parent: str | None, names: list[str]
    ) -> Row:
        method = Method(label, self._key, tags, parent, cache(partial(self._sft, tags, has_loss)))
        traced = [name for name in names if name == TEST or name in MOTION_O]
        wanted = {
            name: partial(self._records, method, name) for name in names if name not in traced
        }
        records, absent = gathered(
            {**wanted, **self._motion_o.answers(method, traced, judged=True)}
        )
        return Row(label=label, parent=parent, records=records, absent=absent)

    def _sft(self, tags: Tags, has_loss: bool) -> Path:
        own = self._settings.motion_o.sft  # as it stands, so that Motion-o's run is shared
        auxiliary = Auxiliary(pooling="box") if has_loss else own.auxiliary
        loss = {"motion_loss_weight": float(has_loss), "auxiliary": auxiliary}
        recipe = own.model_copy(update=loss)
        suffix = "_deltadirect" if has_loss else ""
        if self._traced == STORIES:
            return self._stories.sft(tags == "discrete", recipe, suffix)
        return self._motion_o.stgr.sft(self._key, Variant(tags=tags), recipe, suffix)

    def _records(self, method: Method, name: str) -> Path:
        assert method.adapter
        if name == STORIES:
            return self._stories.records(method.adapter(), method.told != "none")
        adapter, examples = method.adapter(), self._data.examples(name)
        stage = stages.Evaluate(
            name=f"{self._data.stages[adapter.parent].name}-on-{name}",
            **self._models.with_adapter(self._key, adapter, examples),
            features=self._models.features(self._key, name, examples),
            max_new_tokens=1,  # it is scored by its options, since it would reply with a trace
        )
        return self._data.add(stage).output
