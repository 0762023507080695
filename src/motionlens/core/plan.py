"""From Settings to stages. Planning touches no model and no data, so a dry run plans every job."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.modirect import DOMAINS
from motionlens.core.pictures import find_photos
from motionlens.core.settings import Settings
from motionlens.core.stages import Report, Row, Stage

S = TypeVar("S", bound=Stage)

ORDER_CONTROLS = "order_controls"
_FULL_MIX = "modirect_inst"  # what Table 7 counts and Figure 12 shows


class Plan:
    def __init__(self, settings: Settings, published: Path) -> None:
        """`published` is the folder of the papers' printed tables."""
        self.settings = settings
        self.stages: dict[Path, Stage] = {}
        self._model = settings.models[settings.model]
        self._published = _read_published(published / "table1.csv")
        if self._model.published_as not in (None, *self._published):
            raise InputError(
                f"models.{settings.model}.published_as: {self._model.published_as!r} is not in "
                f"workflow/published/table1.csv; accepted: {', '.join(self._published)}"
            )

        methods = [None, *settings.experiments]
        inst = {_FULL_MIX: self._inst(_FULL_MIX)}
        self.reports = {
            report.name: report
            for report in (
                self._report("blindness", rows=self._rows([None], ["P-Syn"]), shows=["P-Syn"]),
                self._report("table1", rows=self._rows(methods, DOMAINS)),
                self._report("controls", rows=self._rows(methods, ["P-Syn", ORDER_CONTROLS])),
                self._report("table7", examples=inst),
                self._report("figure12", examples=inst),
                self._report("figure13", shows=DOMAINS),
            )
        }

    def inputs(self, stage: Stage) -> list[Path]:
        """What a stage reads: its parents' outputs, and the user's own files."""
        own: list[Path] = []
        match stage:
            case stages.FetchModel(checkpoint=str(checkpoint)) if Path(checkpoint).is_dir():
                own = sorted(filter(Path.is_file, Path(checkpoint).iterdir()))
            case stages.StorePhotos() if stage.photos.folder:
                own = find_photos(stage.photos.folder)
            case stages.StoreCutouts() if stage.cutouts.annotations and stage.cutouts.images:
                own = [stage.cutouts.annotations, *find_photos(stage.cutouts.images)]
        return [*stage.parents, *own]

    def _add(self, stage: S) -> S:
        self.stages[stage.folder] = stage
        return stage

    def _inst(self, mix: str) -> Path:
        settings = self.settings
        stage = stages.MakeInst(
            name=mix, mix=settings.mixes[mix], clips=settings.clips, seed=settings.seed
        )
        return self._add(stage).output

    def _synbench(self, name: str) -> Path:
        settings, pictures = self.settings, {}
        if name.endswith("-Real"):
            photos = stages.StorePhotos(name="photos", photos=settings.photos)
            pictures["photos"] = self._add(photos).output
        if name.startswith("C-"):
            cutouts = stages.StoreCutouts(name="cutouts", cutouts=settings.cutouts)
            pictures["cutouts"] = self._add(cutouts).output
        bench = settings.synbench
        stage = stages.MakeSynBench(
            name=name,
            scenes=bench.control_scenes if name == ORDER_CONTROLS else bench.scenes,
            split=bench.split,
            seed=bench.seed,
            clips=settings.clips,
            photos=pictures.get("photos"),
            cutouts=pictures.get("cutouts"),
        )
        return self._add(stage).output

    def _model_on(self, examples: Path) -> dict[str, Any]:
        source = self._model.model_dump(include={"checkpoint", "revision", "random"})
        model = self._add(stages.FetchModel(name=self.settings.model, **source)).output
        how = self._model.model_dump(include={"frame_size", "precision"})
        return {"model": model, "examples": examples, **how}

    def _features(self, name: str, examples: Path) -> Path | None:
        if not self.settings.cache_features:
            return None
        return self._add(stages.Encode(name=name, **self._model_on(examples))).output

    def _adapter(self, key: str) -> Path:
        experiment = self.settings.experiments[key]
        examples = self._inst(experiment.mix)
        stage = stages.Train(
            name=key,
            **self._model_on(examples),
            features=self._features(experiment.mix, examples),
            recipe=experiment.training,
            seed=self.settings.seed,
        )
        return self._add(stage).output

    def _records(self, method: str | None, name: str) -> Path:
        footage = "P-Syn" if name == ORDER_CONTROLS else name  # the controls add no frame
        stage = stages.Evaluate(
            name=f"{method or 'untuned'}-on-{name}",
            **self._model_on(self._synbench(name)),
            features=self._features(footage, self._synbench(footage)),
            adapter=self._adapter(method) if method else None,
            max_new_tokens=self.settings.evaluation.max_new_tokens,
            batch_size=self.settings.evaluation.batch_size,
        )
        return self._add(stage).output

    def _rows(self, methods: Iterable[str | None], names: Iterable[str]) -> tuple[Row, ...]:
        """A method is the key of an experiment, or None for the untuned model."""
        model, experiments = self._model, self.settings.experiments

        def label(base: str, method: str | None) -> str:
            return f"{base} w/ {experiments[method].name}" if method else base

        rows = []
        for method in methods:
            counterpart = label(model.published_as, method) if model.published_as else None
            rows.append(
                Row(
                    label=label(model.name, method),
                    parent=label(model.name, experiments[method].parent) if method else None,
                    records={name: self._records(method, name) for name in names},
                    published_as=counterpart if counterpart in self._published else None,
                    published=self._published.get(counterpart or "", {}),
                )
            )
        return tuple(rows)

    def _report(self, name: str, shows: Iterable[str] = (), **parts: Any) -> Report:
        parts.setdefault("examples", {domain: self._synbench(domain) for domain in shows})
        if "rows" in parts:
            parts["score_by"] = self.settings.evaluation.score_by
        return self._add(Report(name=name, scale=self.settings.scale, **parts))


def _read_published(table: Path) -> dict[str, dict[str, float]]:
    rows = csv.DictReader(table.read_text(encoding="utf-8").splitlines())
    return {row.pop("method"): {key: float(value) for key, value in row.items()} for row in rows}
