"""Planning what the commands find out about the user's own model, and its repair."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any, Literal

from motionlens.core import stages
from motionlens.core.columns import LOOKS, WORDINGS, descriptions_of
from motionlens.core.example import Example, read_examples
from motionlens.core.flow import FLOW_WEIGHTS
from motionlens.core.modirect import DOMAINS, SOURCE
from motionlens.core.pictures import find_photos
from motionlens.core.plan import migration
from motionlens.core.plan.data import ORDER_CONTROLS, DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.plan.naming import with_content
from motionlens.core.plan.studies import Method, StudyPlan
from motionlens.core.plan.tuning import training_examples
from motionlens.core.settings import Settings
from motionlens.core.stages import Report, Row
from motionlens.core.stages.data import Span
from motionlens.core.stages.diagnosis import Diagnosed, Subject

CLIPS = "clips"  # the name of a clip list's examples
TRAINED_ON = "trained_on"  # the task of its clips whose shot the model has seen
METHOD = "method"  # among a repair's sources
REPAIRS = {"flow": "flow", "deltadirect": "deltadirect", "tuning": "modirect_inst"}  # experiments
HELD_OUT = 0.3  # of a clip list's shots

_FEWEST_STEPS, _MOST_EPOCHS = 64, 100  # a short list is gone over several times
_SYNBENCH = (*DOMAINS, ORDER_CONTROLS)


class OwnPlan:
    def __init__(
        self,
        settings: Settings,
        home: Path,
        read_clips: Callable[[stages.ReadClips], list[Example]],
        adapter: Path | None = None,
        trained_on: Callable[[], tuple[Span, ...]] = tuple,
    ) -> None:
        """`settings.model` is the user's, and may be served. `adapter` lies on top of it."""
        self.trained_on, self._read_clips = cache(trained_on), read_clips
        self.settings, self._key, self._data = settings, settings.model, DataPlan(settings)
        self._models = ModelPlan(self._data, home / "envs/lmms-eval.txt")
        self.stages, self.model = self._data.stages, settings.models[settings.model]
        self.reads_flow = bool(adapter and (adapter / FLOW_WEIGHTS).exists())
        if adapter:
            stage = stages.LinkAdapter(name="own", of=adapter)
            self._models.stored[self._key] = self._data.add(stage).output

    def weights(self) -> tuple[Path, Path | None]:
        """The outputs of the stages that find the model and its adapter."""
        return self._models.fetched(self._key), self._models.stored.get(self._key)

    def evaluation(self, clips: Path | None, videos: Sequence[Path]) -> Report:
        names = [self._clips(clips, videos, "all")] if clips else _SYNBENCH
        return self._report("evaluation", [self._row(self.model.name, names)], names)

    def diagnosis(self) -> Report:
        studies, method = StudyPlan(self._data, self._models), Method(self._key)
        subject = Subject(
            label=self.model.name,
            published_as=self.model.name,
            backbone=self.model.name,
            experiment=None,
            is_plain=False,
            reads_flow=self.reads_flow,
            measures=tuple(studies.analysis(x, method, [SOURCE]) for x in ("visual", "readout")),
        )
        protocol = self.settings.diagnosis.model_dump(include={"probe", "held_out"})
        found = Diagnosed(subjects=(subject,), store=studies.store(method, SOURCE), **protocol)
        return self._data.add(Report(name="verdict", scale=self.settings.scale, diagnosed=found))

    def repair(
        self, experiment: str, clips: Path | None, videos: Sequence[Path], epochs: int | None
    ) -> Report:
        """`videos` has one for each row of `clips`. The report's last row has the adapter."""
        recipe = self.settings.tunings[experiment].training
        if clips:
            examples = self._data.examples(self._clips(clips, videos, "training"))
            names, described = [self._clips(clips, videos, "held_out")], CLIPS
            if recipe.flow:  # the wordings, and what is to be kept, come from its own mix
                parts = training_examples(self._data, experiment), examples
                blend = stages.Blend(name=experiment, parts=parts, seed=0, keeps_order=True)
                examples = self._data.add(blend).output
            else:
                enough = ceil(_FEWEST_STEPS * recipe.batch_size / (1 - HELD_OUT) / len(videos))
                epochs = epochs or max(recipe.epochs, min(enough, _MOST_EPOCHS))
        else:
            examples = training_examples(self._data, experiment)
            names, described = [*DOMAINS, WORDINGS], "P-Real"
        training = stages.Train(
            name=experiment,
            **self._models.model_on(self._key, examples),
            features=self._models.features(self._key, self.stages[examples.parent].name, examples),
            recipe=recipe.model_copy(update={"epochs": epochs or recipe.epochs}),
            seed=self.settings.seed,
        )
        names += [LOOKS, descriptions_of(described)]
        rows = [self._row("Before", names), self._row("After", names, self._data.add(training))]
        return self._report(
            "repair", rows, names, sources={METHOD: self.settings.tunings[experiment].name}
        )

    def _clips(
        self, clips: Path, videos: Sequence[Path], part: Literal["all", "training", "held_out"]
    ) -> str:
        stage = stages.ReadClips(
            name=part,
            clips=clips,
            part=part,
            frames=self.settings.clips.shown,
            decoder=self.settings.decoder,
            seed=self.settings.seed,
            trained_on=self.trained_on(),
        )
        files = [clips, *(x for y in set(videos) for x in (find_photos(y) if y.is_dir() else [y]))]
        stored = migration.stored_reading(stage, files)
        is_right = stored and read_examples(stored.output) == self._read_clips(stage)
        stage = stored if stored and is_right else with_content(stage, files)
        self._data.given[CLIPS] = self._data.add(stage).output
        return CLIPS

    def _row(self, label: str, names: Iterable[str], training: stages.Train | None = None) -> Row:
        if training is None:
            records = {x: self._models.records(self._key, x, self.settings.seed) for x in names}
            return Row(label=label, parent=None, records=records, reads_flow=self.reads_flow)
        adapter, is_flow = training.output, training.recipe.flow
        records = {x: self._models.evaluate(training.name, self._key, adapter, x) for x in names}
        return Row(
            label=label, parent="Before", records=records, reads_flow=is_flow, adapter=adapter
        )

    def _report(self, name: str, rows: list[Row], names: Iterable[str], **more: Any) -> Report:
        report = Report(
            name=name,
            scale=self.settings.scale,
            rows=tuple(rows),
            score_by=self.settings.evaluation.score_by,
            columns=tuple(names),
            examples={x: self._data.examples(x) for x in names},
            **more,
        )
        return self._data.add(report)
