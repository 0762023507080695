"""Planning the tables and figures of Motion-o (arXiv 2603.18856)."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from motionlens.core import stages
from motionlens.core.catalogue import MOTION_O, VSTAR, title_of
from motionlens.core.motion_o import GSPO_MIX, Tags
from motionlens.core.plan.data import Absent, DataPlan, gathered
from motionlens.core.plan.models import ModelPlan
from motionlens.core.plan.stgr import DEFAULT, StgrPlan, Variant
from motionlens.core.stages import Report, Row
from motionlens.core.stages.motion_o import GRADING, Instruct, PairAnswers

TEST, GRADES = "STGR", "What"  # the names of the held-out rows, and of the judge's replies
QUALITATIVE = ("figure4", "figureS8", "figureS9", "figureS10")

Published = Mapping[str, Mapping[str, dict[str, float]]]  # by table, row and column

_ABLATIONS = {
    "Dense/Disc.": DEFAULT,
    "Sparse/Disc.": Variant(dense=False),
    "Dense/Num.": Variant(tags="numeric"),
}
_GRADE_TOKENS = 4


class Method(NamedTuple):
    label: str
    key: str  # of `models`
    told: Tags | None  # the trace that V-STaR's prompts ask it for
    parent: str | None = None
    adapter: Callable[[], Path] | None = None  # which may be Absent
    share: float = 1  # of V-STaR


class MotionOPlan:
    def __init__(self, data: DataPlan, models: ModelPlan, published: Published) -> None:
        self._data, self._models, self._published = data, models, published
        self._settings, self._own = data.settings, data.settings.motion_o
        self.stgr = StgrPlan(data, models)

    def reports(self) -> list[Report]:
        stgr, others = self.stgr, [name for name in MOTION_O if name != VSTAR]
        sft = [self._sft(key) for key in stgr.tunings]
        pairs = [self._gspo(key) for key in stgr.tunings]
        gspo, first = [x for pair in pairs for x in pair], [full for _, full in pairs[:1]]
        mixes = {x.mix: partial(stgr.mix, x.mix) for x in stgr.tunings.values()}
        training = mixes | {GSPO_MIX: partial(stgr.mix, GSPO_MIX)}
        sparse = {f"{GSPO_MIX}, sparse": partial(stgr.mix, GSPO_MIX, Variant(dense=False))}
        benchmarks = self.sets(list(MOTION_O))
        return [
            self._table("table1", self._baselines("table1") + gspo, [VSTAR], judged=True),
            self._table("table2", self._baselines("table2") + gspo, others),
            self._table("table3", self._ablations(), [VSTAR, "Video-MME"], judged=True),
            self._table("tableS4", self._baselines("tableS4", ()) + sft + gspo, [TEST]),
            self._table("tableS5", self._zero_shot(), [TEST, VSTAR]),
            self._report("tableS6", {}, sources=self._frames()),
            self._table("tokens", self._baselines("tokens") + gspo, [TEST]),
            self._report("data", training | sparse | {"test": stgr.test}),
            self._report("overlap", training | benchmarks, columns=tuple(benchmarks)),
            self._report("figureS5", dict(list(mixes.items())[:1])),
            *(self._table(name, first, [TEST]) for name in QUALITATIVE),
        ]

    # Methods.

    def _baselines(self, table: str, default: Sequence[str] | None = None) -> list[Method]:
        keys = self._own.baselines.get(
            table, [self._settings.model] if default is None else default
        )
        return [Method(self._name(key), key, self._own.prompted.get(key)) for key in keys]

    def _sft(self, key: str) -> Method:
        label = f"{self.stgr.tunings[key].name}, SFT only"
        return Method(label, key, "discrete", self._name(key), partial(self.stgr.sft, key))

    def _gspo(self, key: str) -> list[Method]:
        name, tune = self.stgr.tunings[key].name, partial(self.stgr.gspo, key)
        label, without = f"{name}, no grounding", partial(tune, grounding=False)
        return [
            Method(label, key, "discrete", self._sft(key).label, without),
            Method(name, key, "discrete", label, tune),
        ]

    def _ablations(self) -> list[Method]:
        def tune(key: str, variant: Variant) -> Path:
            if variant.dense and not self._own.stgr.stride:
                raise Absent("dense tracks need a motion_o.stgr.stride")
            return self.stgr.gspo(key, variant)

        default = next(iter(_ABLATIONS))
        return [
            Method(label, key, x.tags, None if x == DEFAULT else default, partial(tune, key, x))
            for key in list(self.stgr.tunings)[:1]
            for label, x in _ABLATIONS.items()
        ]

    def _zero_shot(self) -> list[Method]:
        methods, share = [], self._own.zero_shot_share
        for name, key, *_ in self._baselines("tableS5"):
            methods += [
                without := Method(f"{name}, w/o tags", key, "none", share=share),
                Method(f"{name}, w/ tags", key, "discrete", without.label, share=share),
            ]
        return methods

    def _name(self, key: str) -> str:
        return self._settings.models[key].name

    def _frames(self) -> dict[str, str]:
        return {use: str(count) for use, count in self._own.frames}

    # Their answers.

    def _table(
        self, name: str, methods: Sequence[Method], names: Sequence[str], judged: bool = False
    ) -> Report:
        chosen = [x for x in methods if x.key in (self._settings.rows or [x.key])]
        sets = self.sets(names)
        present, _ = gathered(sets)
        rows = tuple(self._row(name, x, chosen, list(present), judged) for x in chosen)
        noted, _ = gathered(self._training() if any(x.adapter for x in chosen) else {})
        return self._report(name, sets, rows=rows, columns=tuple(sets), noted=noted)

    def _training(self) -> dict[str, Callable[[], Path]]:
        mixes = [*(tuning.mix for tuning in self.stgr.tunings.values()), GSPO_MIX]
        return {f"The mix {name}": partial(self.stgr.mix, name) for name in mixes}

    def sets(self, names: Sequence[str]) -> dict[str, Callable[[], Path]]:
        titles = list(map(title_of, self._settings.columns or names))
        return {
            name: self.stgr.test if name == TEST else partial(self._data.examples, name)
            for name in names
            if name == TEST or title_of(name) in titles
        }

    def _row(
        self, table: str, method: Method, rows: Sequence[Method], names: list[str], judged: bool
    ) -> Row:
        wanted = self.answers(method, names, judged)
        (records, absent), labels = gathered(wanted), [row.label for row in rows]
        parents = [method.parent, self._name(method.key)] if method.parent else []
        published = self._published.get(f"motion_o_{table}", {}).get(method.label, {})
        return Row(
            label=method.label,
            parent=next((label for label in parents if label in labels), None),
            records=records,
            absent=absent,
            published_as=method.label if published else None,
            published=published,
        )

    def answers(
        self, method: Method, names: Sequence[str], judged: bool
    ) -> dict[str, Callable[[], Path]]:
        wanted: dict[str, Callable[[], Path]] = {
            x: partial(self._records, method, x) for x in names
        }
        return wanted | (
            {GRADES: partial(self._grades, method)} if judged and VSTAR in names else {}
        )

    def _examples(self, method: Method, name: str) -> Path:
        """Only V-STaR's prompts, of all benchmarks', describe a trace (appendix F.4)."""
        if name == TEST:
            return self.stgr.test(method.told)
        examples = self._data.examples(name)
        if name != VSTAR or not method.told:
            return examples
        seed = self._own.stgr.seed
        stage = Instruct(
            name=name, examples=examples, tags=method.told, share=method.share, seed=seed
        )
        return self._data.add(stage).output

    def _records(self, method: Method, name: str) -> Path:
        adapter, model = method.adapter and method.adapter(), self._settings.models[method.key]
        job = f"{self._data.stages[adapter.parent].name if adapter else method.key}-on-{name}"
        examples, limit = self._examples(method, name), self._own.max_new_tokens
        if not model.runs_here:
            return self._models.elsewhere(job, model, name, examples, limit)
        stage = stages.Evaluate(
            name=job,
            **self._models.model_on(method.key, examples),
            features=None,
            adapter=adapter,
            max_new_tokens=limit,
            batch_size=self._own.batch_size,
        )
        return self._data.add(stage).output

    def _grades(self, method: Method) -> Path:
        records = self._records(method, VSTAR)
        if not self._own.judge:
            raise Absent("name a served or local model of `models` in motion_o.judge")
        name, examples = self._data.stages[records.parent].name, self._examples(method, VSTAR)
        pairs = self._data.add(PairAnswers(name=name, examples=examples, records=records)).output
        how = {"max_new_tokens": _GRADE_TOKENS, "prompt": GRADING}
        return self._models.judged(self._own.judge, name, pairs, **how)

    def _report(self, name: str, sets: Mapping[str, Callable[[], Path]], **parts: Any) -> Report:
        examples, absent = gathered(sets)
        parts |= {"scale": self._settings.scale, "examples": examples, "absent": absent}
        return self._data.add(Report(name=f"motion_o_{name}", **parts))
