"""Planning the tables and figures: their rows, their columns, and what stays empty."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from motionlens.core.catalogue import FINE_GRAINED, REAL_BENCH, STANDARD
from motionlens.core.columns import LOOKS, WORDINGS, descriptions_of
from motionlens.core.errors import InputError
from motionlens.core.experiments import ABLATIONS
from motionlens.core.modirect import DOMAINS
from motionlens.core.plan.census import census_reports
from motionlens.core.plan.combined import CombinedPlan
from motionlens.core.plan.data import ORDER_CONTROLS, Absent, DataPlan, gathered
from motionlens.core.plan.diagnosis import DiagnosisPlan, explain_gaps
from motionlens.core.plan.hyperparameters import hyperparameters
from motionlens.core.plan.models import ModelPlan
from motionlens.core.plan.motion_o import MotionOPlan
from motionlens.core.plan.stories import story_reports
from motionlens.core.plan.studies import EXPORTED, StudyPlan
from motionlens.core.plan.tuning import first_alike
from motionlens.core.settings import COLUMNS, Settings
from motionlens.core.stages import Asking, MakeInst, Race, Report, Row, Stage, Train
from motionlens.core.stages.reports import target_of

DEFAULT_REPORTS = (
    "blindness",
    "flow",
    "table1",
    "controls",
    "retention",
    "demo",
    "table7",
    "figure12",
    "figure13",
)

_FULL_MIX = "modirect_inst"  # what Table 7 counts and Figure 12 shows
_FILTERED = ("table1", "table4", "table42", "table43")

Labelled = Mapping[str, str]  # each row's method, by its label


class Plan:
    def __init__(self, settings: Settings, home: Path) -> None:
        """`home` is the folder of the Snakefile."""
        self.settings, self._data = settings, DataPlan(settings)
        self._models = ModelPlan(self._data, home / "envs/lmms-eval.txt")
        self._studies, self.stages = StudyPlan(self._data, self._models), self._data.stages
        self._published = {x.stem: _read(x) for x in (home / "workflow/published").glob("*.csv")}
        known = self._published["table42"]
        for key, model in settings.models.items():
            if model.published_as not in (None, *known):
                raise InputError(
                    f"models.{key}.published_as: {model.published_as!r} is not in "
                    f"workflow/published/table42.csv; accepted: {', '.join(known)}"
                )

        direction = (*DOMAINS, *settings.real_footage, WORDINGS)
        general = (*STANDARD, *FINE_GRAINED)
        chosen = set(settings.columns or COLUMNS)  # Table 4 has only the averages of whole groups
        whole = [group for group in (STANDARD, FINE_GRAINED) if chosen.issuperset(group)]
        inst = {_FULL_MIX: self._data.inst(_FULL_MIX)}
        every = [settings.model, *settings.experiments, *settings.baselines]
        motion_o = MotionOPlan(self._data, self._models, self._published)
        reports = [
            self._answers("blindness", [settings.model], ["P-Syn"]),
            self._table("table1", direction, self._methods("table1", every)),
            *self._flow_reports(direction),
            self._answers("controls", self._methods("controls"), ["P-Syn", ORDER_CONTROLS]),
            self._table("table4", [x for group in whole for x in group]),
            self._report("table5", sources=self._sources()),
            self._report("table6", sources=hyperparameters(settings)),
            *map(self._ablation, ABLATIONS),
            self._table("table41", [x for x in settings.ablations.columns if x != "MVBench"]),
            self._report("table7", examples=inst),
            self._table("table42", direction, self._methods("table42", every)),
            self._table("table43", general),
            self._report("figure12", examples=inst),
            self._report("figure13", **self._examples(DOMAINS)),
            self._report("figure14", **self._examples(settings.real_footage or REAL_BENCH)),
            *(self._answers(x, self._methods("figures"), [x]) for x in settings.descriptions),
            self._answers("figure1", self._methods("table19", [settings.model]), ["P-Syn"]),
            *DiagnosisPlan(self._data, self._studies).reports(self._published),
            *story_reports(self._data, self._models),
            *motion_o.reports(),
            CombinedPlan(self._data, self._models, motion_o).report(),
            *census_reports(self._data, self._models, self._published["table9"]),
            self._speed(),
        ]
        self.reports = {report.name: report for report in reports}
        for column in COLUMNS:
            with suppress(Absent):
                self._models.task(column)
        self._studies.task()

    def task(self, column: str) -> Stage:
        if column == EXPORTED:
            return self._studies.task()
        if column not in COLUMNS:
            accepted = ", ".join([*COLUMNS, EXPORTED])
            raise InputError(f"results/tasks/{column}: is unknown; accepted: {accepted}")
        try:
            return self._models.task(column)
        except Absent as reason:
            raise InputError(f"results/tasks/{column}: {reason}") from reason

    def stage_of(self, target: str) -> Stage | None:
        """The report or exported task that a target such as results/table1.md is a copy of."""
        path = Path(target)
        if path.parent.parts[-2:] == ("results", "tasks"):
            return self.task(path.name)
        stem = f"/{path.parent.as_posix()}/{path.name.partition('.')[0]}"
        named = (
            x for name, x in self.reports.items() if stem.endswith(f"/results/{target_of(name)}")
        )
        return next(named, None)

    def pending(self, wanted: Iterable[Stage]) -> list[Stage]:
        """The stages that have yet to run for `wanted`. What only a finished one needs is not."""
        found: dict[Path, Stage] = {}
        waiting = list(wanted)
        while waiting:
            if (stage := waiting.pop()).folder not in found and not stage.is_built:
                found[stage.folder] = stage
                waiting += [self.stages[parent.parent] for parent in stage.parents]
        return list(found.values())

    def ancestors(self, stage: Stage) -> set[Path]:
        """The folders of all the stages that it is made from, built or not."""
        found, waiting = set(), stage.parents
        while waiting:
            if (folder := waiting.pop().parent) not in found:
                found.add(folder)
                waiting += self.stages[folder].parents
        return found

    def absences(self, name: str) -> list[str]:
        """What will stay empty in a report, and why."""
        report = self.reports[name]
        lines = explain_absences(report.absent, report.rows)
        lines += explain_gaps(report.diagnosed) if report.diagnosed else []
        if name in _FILTERED:
            labels = {row.label for row in report.rows}
            unused = [x for x in self.settings.rows if self.settings.label(x) not in labels]
            unused += [x for x in self.settings.columns if x not in report.columns]
            lines += [f"{x} is selected, but is no part of this table." for x in unused]
        return lines

    def _methods(self, table: str, default: Sequence[str] = ()) -> list[str]:
        settings = self.settings
        methods = settings.tables.get(table, default or [settings.model, *settings.experiments])
        kept = (x for x in methods if x in settings.methods)
        return [method for method in kept if method in (settings.rows or methods)]

    def _flow_reports(self, direction: Sequence[str]) -> list[Report]:
        """Flow injection before and after: its accuracy, what it keeps, and an animation."""
        settings, chosen = self.settings, self.settings.columns or COLUMNS
        repairs = [x for x in settings.experiments if settings.reads_flow(x)]
        repairs = [x for x in repairs if x in (settings.rows or repairs)]
        base = settings.key_of(repairs[0]) if repairs else settings.model
        rows = [base, *(x for x in repairs if settings.key_of(x) == base)] if repairs else []
        compared = self._methods("retention", rows) if rows else []
        described = [x for x in ("P-Real", "Everyday") if x in direction and x in chosen]
        kept = [*[LOOKS] * ("P-Syn" in chosen), *map(descriptions_of, described)]
        return [
            self._table("flow", direction, rows),
            self._answers("retention", list(dict.fromkeys([*rows, *compared])), kept),
            self._answers("demo", rows[:2] if "P-Syn" in chosen else [], ["P-Syn"]),
        ]

    def _table(
        self, name: str, columns: Sequence[str], methods: Sequence[str] | Labelled | None = None
    ) -> Report:
        chosen = [x for x in columns if x in (self.settings.columns or columns)]
        return self._answers(name, self._methods(name) if methods is None else methods, chosen)

    def _ablation(self, name: str) -> Report:
        own, rows = self.settings.ablations, self.settings.rows
        labelled = {x: y for x, y in own.tables.get(name, {}).items() if y and y in (rows or [y])}
        return self._table(name, own.columns, labelled)

    def _answers(
        self, name: str, methods: Sequence[str] | Labelled, columns: Sequence[str]
    ) -> Report:
        data, settings = self._examples(columns), self.settings
        labelled = (
            methods if isinstance(methods, Mapping) else {settings.label(x): x for x in methods}
        )
        rows = tuple(self._row(name, label, labelled, data["examples"]) for label in labelled)
        score_by = settings.evaluation.score_by
        data["noted"] = self._real_training_data(rows)
        return self._report(name, rows=rows, columns=tuple(columns), score_by=score_by, **data)

    def _real_training_data(self, rows: Iterable[Row]) -> dict[str, Path]:
        """Whatever was left out of it is said beside the table."""
        runs = (self.stages[file.parent] for row in rows for file in row.records.values())
        trainings = (
            self.stages[x.adapter.parent] for x in runs if isinstance(x, Asking) and x.adapter
        )
        files = (x.examples for x in trainings if isinstance(x, Train))
        real = sorted({x for x in files if not isinstance(self.stages[x.parent], MakeInst)})
        return {f"The mix {self.stages[file.parent].name}": file for file in real}

    def _examples(self, names: Iterable[str]) -> dict[str, Any]:
        examples, absent = gathered({x: partial(self._data.examples, x) for x in names})
        return {"examples": examples, "absent": absent}

    def _row(self, table: str, label: str, rows: Labelled, names: Collection[str]) -> Row:
        settings, method, published = self.settings, rows[label], self._published.get(table, {})
        if method not in settings.methods:
            absent = dict.fromkeys(names, f"{method} or its parent is null in the settings")
            return Row(label=label, parent=None, records={}, absent=absent)
        model = settings.model_of(method)
        seeds = settings.seeds_of(method)[: None if model.runs_here else 1]
        (records, absent), *reruns = (
            gathered({x: partial(self._models.records, method, x, seed) for x in names})
            for seed in seeds
        )
        counterpart = label if table in ABLATIONS else settings.label(method, model.published_as)
        return Row(
            label=label,
            parent=self._parent(method, rows),
            records=records,
            absent=absent,
            reruns=tuple(files for files, _ in reruns),
            seeds=seeds if reruns else (),
            reads_flow=settings.reads_flow(method),
            published_as=counterpart if counterpart in published else None,
            published=published.get(counterpart, {}),
        )

    def _parent(self, method: str, rows: Labelled) -> str | None:
        """The label of the row that trains as its nearest ancestor does."""
        settings = self.settings

        def run_of(key: str) -> str:
            return first_alike(settings, key) if key in settings.tunings else key

        labels, parent = (
            {run_of(key): label for label, key in rows.items()},
            settings.parent_of(method),
        )
        del labels[run_of(method)]
        while parent and run_of(parent) not in labels:
            parent = settings.parent_of(parent)
        return parent and labels[run_of(parent)]

    def _sources(self) -> dict[str, str]:
        """Without the models that only Motion-o's tables have."""
        settings, sources = self.settings, {}
        others = settings.motion_o.models.difference([settings.model], *settings.tables.values())
        for model in (model for key, model in settings.models.items() if key not in others):
            served, wrapper = model.served, model.lmms_eval
            source = (
                model.checkpoint
                or model.homepage
                or (model.random and f"random weights of {model.random}")
                or (model.assembled and f"{model.assembled.encoder} with {model.assembled.decoder}")
                or (served and f"{served.model} at {served.url}")
                or (wrapper and wrapper.arguments.get("pretrained", wrapper.model))
            )
            if source:
                sources[model.name] = str(source)
        return sources

    def _speed(self) -> Report:
        key, work = self.settings.model, {"clips": self.settings.clips, **dict(self.settings.speed)}
        if size := self.settings.speed.random:
            race = Race(name=f"random-{size}", model=None, **work)
        else:
            frame_size = self.settings.models[key].frame_size
            race = Race(name=key, model=self._models.fetched(key), frame_size=frame_size, **work)
        return self._report("speed", noted={"laps": self._data.add(race).output})

    def _report(self, name: str, **parts: Any) -> Report:
        return self._data.add(Report(name=name, scale=self.settings.scale, **parts))


def explain_absences(columns: dict[str, str], rows: Iterable[Row]) -> list[str]:
    lines = [f"{name} is empty: {reason}." for name, reason in columns.items()]
    for row in rows:
        by_reason = defaultdict(list)
        for name, reason in row.absent.items():
            by_reason[reason].append(name)
        for reason, names in by_reason.items():
            where = f" in {', '.join(names)}" if row.records or len(by_reason) > 1 else ""
            lines.append(f"{row.label} is empty{where}: {reason}.")
    return lines


def _read(table: Path) -> dict[str, dict[str, float]]:
    """By the first column, which joins a row's labels with " | ", and then by column."""
    (_, *columns), *rows = csv.reader(table.read_text(encoding="utf-8").splitlines())
    return {
        label: {column: float(x) for column, x in zip(columns, values, strict=True) if x}
        for label, *values in rows
    }
