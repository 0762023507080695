"""Planning what the commands find out about the user's own model, and its repair."""

from collections.abc import Iterable, Sequence
from math import ceil
from pathlib import Path
from typing import Literal

from motionlens.core import stages
from motionlens.core.files import fingerprint
from motionlens.core.modirect import DOMAINS, SOURCE
from motionlens.core.plan.data import ORDER_CONTROLS, DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.plan.studies import Method, StudyPlan
from motionlens.core.plan.tuning import training_examples
from motionlens.core.settings import Settings
from motionlens.core.stages import Report, Row
from motionlens.core.stages.diagnosis import Diagnosed, Subject

CLIPS, LOOKS = "clips", "looks"  # names of examples
REPAIR = "deltadirect"  # the experiment
HELD_OUT = 0.3  # of a clip list's scenes

_FEWEST_STEPS, _MOST_EPOCHS = 64, 100  # a short list is gone over several times
_SYNBENCH = (*DOMAINS, ORDER_CONTROLS)


class OwnPlan:
    def __init__(self, settings: Settings, home: Path, adapter: Path | None = None) -> None:
        """`settings.model` is the user's, and may be served. `adapter` lies on top of it."""
        self.settings, self._key, self._data = settings, settings.model, DataPlan(settings)
        self._models = ModelPlan(self._data, home / "envs/lmms-eval.txt")
        self.stages, self.model = self._data.stages, settings.models[settings.model]
        if adapter:
            stage = stages.LinkAdapter(name="own", of=adapter, fingerprint=fingerprint([adapter]))
            self._models.stored[self._key] = self._data.add(stage).output

    def weights(self) -> tuple[Path, Path | None]:
        """The outputs of the stages that find the model and its adapter."""
        return self._models.fetched(self._key), self._models.stored.get(self._key)

    def evaluation(self, clips: Path | None, videos: Iterable[Path]) -> Report:
        names = [self._clips(clips, fingerprint([clips, *videos]), "all")] if clips else _SYNBENCH
        return self._report("evaluation", [self._row(self.model.name, names)], names)

    def diagnosis(self) -> Report:
        studies, method = StudyPlan(self._data, self._models), Method(self._key)
        subject = Subject(
            label=self.model.name,
            published_as=self.model.name,
            backbone=self.model.name,
            experiment=None,
            is_plain=False,
            measures=tuple(studies.analysis(x, method, [SOURCE]) for x in ("visual", "readout")),
        )
        protocol = self.settings.diagnosis.model_dump(include={"probe", "held_out"})
        found = Diagnosed(subjects=(subject,), store=studies.store(method, SOURCE), **protocol)
        return self._data.add(Report(name="verdict", scale=self.settings.scale, diagnosed=found))

    def repair(self, clips: Path | None, videos: Sequence[Path], epochs: int | None) -> Report:
        """`videos` has one for each row of `clips`. The report's last row has the adapter."""
        settings, names = self.settings, list(DOMAINS)
        recipe = settings.tunings[REPAIR].training
        if clips:
            enough = ceil(_FEWEST_STEPS * recipe.batch_size / (1 - HELD_OUT) / len(videos))
            epochs = epochs or max(recipe.epochs, min(enough, _MOST_EPOCHS))
            contents = fingerprint([clips, *videos])
            examples = self._data.examples(self._clips(clips, contents, "training"))
            names = [self._clips(clips, contents, "held_out")]
        else:
            examples = training_examples(self._data, REPAIR)
        training = stages.Train(
            name=REPAIR,
            **self._models.model_on(self._key, examples),
            features=self._models.features(self._key, self.stages[examples.parent].name, examples),
            recipe=recipe.model_copy(update={"epochs": epochs or recipe.epochs}),
            seed=settings.seed,
        )
        looks = stages.Rephrase(name=LOOKS, examples=self._data.examples(SOURCE), form="looks")
        self._data.given[LOOKS], names = self._data.add(looks).output, [*names, LOOKS]
        after = self._row("After", names, self._data.add(training).output, parent="Before")
        return self._report("repair", [self._row("Before", names), after], names)

    def _clips(
        self, clips: Path, contents: str, part: Literal["all", "training", "held_out"]
    ) -> str:
        stage = stages.ReadClips(
            name=part,
            clips=clips,
            fingerprint=contents,
            part=part,
            frames=self.settings.clips.shown,
            decoder=self.settings.decoder,
            seed=self.settings.seed,
        )
        self._data.given[CLIPS] = self._data.add(stage).output
        return CLIPS

    def _row(
        self, label: str, names: Iterable[str], adapter: Path | None = None, parent: str = ""
    ) -> Row:
        records = {
            name: self._models.evaluate(REPAIR, self._key, adapter, name)
            if adapter
            else self._models.records(self._key, name, self.settings.seed)
            for name in names
        }
        return Row(label=label, parent=parent or None, records=records, adapter=adapter)

    def _report(self, name: str, rows: list[Row], names: Iterable[str]) -> Report:
        report = Report(
            name=name,
            scale=self.settings.scale,
            rows=tuple(rows),
            score_by=self.settings.evaluation.score_by,
            columns=tuple(names),
            examples={x: self._data.examples(x) for x in names},
        )
        return self._data.add(report)
