"""Planning the tables and figures of Motion-o (arXiv 2603.18856)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from motionlens.core.marks import Mark
from motionlens.datasets.stgr.tasks import Tags
from motionlens.methods import marks_of, methods_of
from motionlens.planning.data import Absent, plan_available
from motionlens.planning.planner import Planner, StudyPlan
from motionlens.report.stage import Report, Row
from motionlens.settings.catalogue import MOTION_O, VSTAR, title_of
from motionlens.stages.evaluation import Evaluate
from motionlens.stages.training import Train
from motionlens.studies.motion_o.plan_stgr import DEFAULT, StgrPlan, Variant
from motionlens.studies.motion_o.plan_stories import StoryPlan
from motionlens.studies.motion_o.runs import OURS, PAPERS, UNGROUNDED, Run
from motionlens.studies.motion_o.settings import GSPO_MIX, TEST, MotionOSettings
from motionlens.studies.motion_o.stages import GRADING, Instruct, PairAnswers, Reinforce

GRADES = "What"  # the name of the judge's replies

_Plans = dict[str, Callable[[], Path]]  # by name; each plans a file, or raises Absent

_ABLATIONS = {
    "Dense/Disc.": DEFAULT,
    "Sparse/Disc.": Variant(dense=False),
    "Dense/Num.": Variant(tags="numeric"),
}
_GRADE_TOKENS = 4


class RowPlan(NamedTuple):
    """What is needed to plan one row of a table of Motion-o."""

    label: str
    key: str  # of `models`
    told: Tags | None  # the trace that V-STaR's prompts ask it for
    parent: str | None = None
    adapter: Callable[[], Path] | None = None  # which may be Absent
    share: float = 1  # of V-STaR
    published_as: str | None = None  # the paper's row, if it has another label
    marks: tuple[Mark, ...] = ()  # beyond those of its methods


class MotionOPlan(StudyPlan[MotionOSettings]):
    def __init__(self, planner: Planner) -> None:
        super().__init__(planner)
        self.stgr = StgrPlan(planner)
        self._mixes = {x.mix: partial(self.stgr.mix, x.mix) for x in self.stgr.tunings.values()}
        self._with_gspo = self._mixes | {GSPO_MIX: partial(self.stgr.mix, GSPO_MIX)}

    def vstar(self, name: str) -> Report:
        return self._table(name, self._baselines(name) + self._reinforced(), [VSTAR], judged=True)

    def benchmarks(self, name: str) -> Report:
        others = [x for x in MOTION_O if x != VSTAR]
        return self._table(name, self._baselines(name) + self._reinforced(), others)

    def ablations(self, name: str) -> Report:
        return self._table(name, self._ablations(), [VSTAR, "Video-MME"], judged=True)

    def tags(self, name: str) -> Report:
        sft = list(map(self._sft, self.stgr.tunings))
        return self._table(name, self._baselines(name, ()) + sft + self._reinforced(), [TEST])

    def zero_shot(self, name: str) -> Report:
        return self._table(name, self._zero_shot(), [TEST, VSTAR])

    def frames(self, name: str) -> Report:
        return self.report(name, sources={use: str(x) for use, x in self.settings.motion_o.frames})

    def tokens(self, name: str) -> Report:
        return self._table(name, self._baselines(name) + self._reinforced(), [TEST])

    def every_mix(self, name: str) -> Report:
        sparse = {f"{GSPO_MIX}, sparse": partial(self.stgr.mix, GSPO_MIX, Variant(dense=False))}
        return self._report(name, self._with_gspo | sparse | {"test": self.stgr.test})

    def overlap(self, name: str) -> Report:
        benchmarks = self.sets(list(MOTION_O))
        return self._report(name, self._with_gspo | benchmarks, columns=tuple(benchmarks))

    def first_mix(self, name: str) -> Report:
        return self._report(name, dict(list(self._mixes.items())[:1]))

    def traces(self, name: str) -> Report:
        return self._table(name, self._reinforced()[1:2], [TEST])

    def stories(self, name: str) -> Report:
        return StoryPlan(self.planner, self.settings.model).tunings(name)

    def claims(self, name: str) -> Report:
        return StoryPlan(self.planner, self.settings.model).claims(name)

    # Methods.

    def _baselines(self, table: str, default: Sequence[str] | None = None) -> list[RowPlan]:
        motion_o = self.settings.motion_o
        default = [self.settings.model] if default is None else default
        keys = motion_o.baselines.get(table.removeprefix("motion_o_"), default)
        told, rows = motion_o.prompted.get, motion_o.published_as.get
        return [RowPlan(self._name(key), key, told(key), published_as=rows(key)) for key in keys]

    def _sft(self, key: str) -> RowPlan:
        label = f"{self.stgr.tunings[key].name}, SFT only"
        return RowPlan(label, key, "discrete", self._name(key), partial(self.stgr.sft, key))

    def _gspo(self, key: str) -> list[RowPlan]:
        def row(run: Run, parent: RowPlan) -> RowPlan:
            label, tune = self.stgr.tunings[key].name + run.label, partial(self.stgr.gspo, key)
            adapter = partial(tune, run=run)
            return RowPlan(label, key, "discrete", parent.label, adapter, marks=run.marks)

        ungrounded = row(UNGROUNDED, self._sft(key))
        grounded = [PAPERS, OURS] if self.settings.motion_o.with_our_grounding else [PAPERS]
        return [ungrounded, *(row(run, ungrounded) for run in grounded)]

    def _reinforced(self) -> list[RowPlan]:
        return [method for key in self.stgr.tunings for method in self._gspo(key)]

    def _ablations(self) -> list[RowPlan]:
        def tune(key: str, variant: Variant) -> Path:
            if variant.dense and not self.settings.motion_o.stgr.stride:
                raise Absent("dense tracks need a motion_o.stgr.stride")
            return self.stgr.gspo(key, variant)

        default = next(iter(_ABLATIONS))
        return [
            RowPlan(label, key, x.tags, None if x == DEFAULT else default, partial(tune, key, x))
            for key in list(self.stgr.tunings)[:1]
            for label, x in _ABLATIONS.items()
        ]

    def _zero_shot(self) -> list[RowPlan]:
        methods, share = [], self.settings.motion_o.zero_shot_share
        for name, key, *_ in self._baselines("tableS5"):
            without = RowPlan(f"{name}, w/o tags", key, "none", share=share)
            told = RowPlan(f"{name}, w/ tags", key, "discrete", without.label, share=share)
            methods += [without, told]
        return methods

    def _name(self, key: str) -> str:
        return self.settings.models[key].name

    # Their answers.

    def _table(
        self, name: str, methods: Sequence[RowPlan], names: Sequence[str], judged: bool = False
    ) -> Report:
        chosen = [x for x in methods if x.key in (self.settings.rows or [x.key])]
        sets = self.sets(names)
        present, _ = plan_available(sets)
        rows = tuple(self._row(name, x, chosen, list(present), judged) for x in chosen)
        mixes = {f"The mix {mix}": plan for mix, plan in self._with_gspo.items()}
        noted, _ = plan_available(mixes if any(x.adapter for x in chosen) else {})
        adapters = [
            x.adapter() for x, row in zip(chosen, rows, strict=True) if x.adapter and row.records
        ]
        trained_on = self.unscored_mixes(adapters, present)
        return self._report(
            name, sets, rows=rows, columns=tuple(sets), noted=noted, trained_on=trained_on
        )

    def unscored_mixes(self, adapters: Iterable[Path], columns: Iterable[str]) -> tuple[Path, ...]:
        """List the mixes behind these adapters, whose videos a table's benchmarks leave out."""
        if self.settings.motion_o.score_trained_videos or MOTION_O.keys().isdisjoint(columns):
            return ()
        mixes, waiting = set(), list(adapters)
        while waiting:
            stage = self.stages[waiting.pop().parent]
            assert isinstance(stage, Train | Reinforce)
            mixes.add(stage.examples)
            if isinstance(stage, Reinforce) and stage.adapter:
                waiting.append(stage.adapter)
        return tuple(sorted(mixes))

    def sets(self, names: Sequence[str]) -> _Plans:
        titles = list(map(title_of, self.settings.columns or names))
        return {
            name: self.stgr.test
            if name == TEST
            else partial(self.data.examples, self.settings.examples_of(name))
            for name in names
            if name == TEST or title_of(name) in titles
        }

    def _row(
        self, table: str, method: RowPlan, rows: Sequence[RowPlan], names: list[str], judged: bool
    ) -> Row:
        records, absent = plan_available(self.answers(method, names, judged))
        labels = [row.label for row in rows]
        parents = [method.parent, self._name(method.key)] if method.parent else []
        published_as = method.published_as or method.label
        published = self.published(table).get(published_as, {})
        tuned_with = methods_of(self.settings.motion_o.sft)
        marks = marks_of(tuned_with if method.adapter else self.models.methods_of(method.key))
        return Row(
            label=method.label,
            parent=next((label for label in parents if label in labels), None),
            records=records,
            absent=absent,
            marks=(*marks, *method.marks),
            published_as=published_as if published else None,
            published=published,
        )

    def answers(self, method: RowPlan, names: Sequence[str], judged: bool) -> _Plans:
        wanted: _Plans = {name: partial(self._records, method, name) for name in names}
        if judged and VSTAR in names:
            wanted[GRADES] = partial(self._grades, method)
        return wanted

    def _examples(self, method: RowPlan, name: str) -> Path:
        """Plan the questions. Of the benchmarks, only V-STaR describes a trace (appendix F.4)."""
        if name == TEST:
            return self.stgr.test(method.told)
        examples = self.data.examples(name)
        if name != VSTAR or not method.told:
            return examples
        share, seed = method.share, self.settings.motion_o.stgr.seed
        stage = Instruct(name=name, examples=examples, tags=method.told, share=share, seed=seed)
        return self.stages.add(stage).output

    def _records(self, method: RowPlan, name: str) -> Path:
        if name == TEST and self.settings.was_trained_on_stgr(method.key):
            raise Absent(
                f"{self._name(method.key)} was trained on all of STGR, so no video is held out "
                "from it"
            )
        adapter, model = method.adapter and method.adapter(), self.settings.models[method.key]
        job = f"{self.stages[adapter.parent].name if adapter else method.key}-on-{name}"
        examples, motion_o = self._examples(method, name), self.settings.motion_o
        if not model.runs_here:
            return self.models.external(job, model, name, examples)
        fields = self.models.with_adapter(method.key, adapter, examples)
        fields["batch_size"] = motion_o.batch_size
        stage = Evaluate(
            name=job,
            **fields,
            features=None,
            max_new_tokens=motion_o.max_new_tokens,
            repetition_penalty=motion_o.repetition_penalty if name in (VSTAR, TEST) else 1,
        )
        return self.stages.add(stage).output

    def _grades(self, method: RowPlan) -> Path:
        records = self._records(method, VSTAR)
        if not self.settings.motion_o.judge:
            raise Absent("name a served or local model of `models` in motion_o.judge")
        name, examples = self.stages[records.parent].name, self._examples(method, VSTAR)
        pairs = self.stages.add(PairAnswers(name=name, examples=examples, records=records)).output
        judge = self.settings.motion_o.judge
        return self.models.judged(judge, name, pairs, prompt=GRADING, max_new_tokens=_GRADE_TOKENS)

    def _report(self, name: str, sets: Mapping[str, Callable[[], Path]], **parts: Any) -> Report:
        examples, absent = plan_available(sets)
        return self.report(name, examples=examples, absent=absent, **parts)
