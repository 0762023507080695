"""Planning the census of instruction data: Table 9, the sample to label, and Figure 7."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from motionlens.core.catalogue import INSTRUCTIONS, MOTION_O, VSTAR
from motionlens.core.errors import InputError
from motionlens.core.files import read_json
from motionlens.core.plan.data import Absent, DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.provenance import FILE, is_finished
from motionlens.core.stages import Report, Stage
from motionlens.core.stages.census import (
    CensusResults,
    Counted,
    DrawSample,
    ImportLabels,
    Judge,
    MatchKeywords,
)
from motionlens.core.stages.motion_o import PairAnswers

_NO_LABELS = (
    "there is no label file; fill in a copy of results/census_sample.csv, and name it in "
    "census.labels"
)


def census_reports(
    data: DataPlan, models: ModelPlan, published: dict[str, dict[str, float]]
) -> list[Report]:
    plan = _CensusPlan(data, models)
    return [plan.table(published), plan.sample(), plan.figure()]


def most_pairs(planned: Mapping[Path, Stage], stage: Stage) -> int:
    """How many pairs a stage yields at most. Of a paid judge, that bounds its calls."""
    if isinstance(stage, MatchKeywords):
        if is_finished(stage):
            return int(read_json(stage.folder / FILE)["matched"])
        return INSTRUCTIONS[stage.name].matches
    if isinstance(stage, PairAnswers):
        return MOTION_O[VSTAR].questions // 5  # one step of the five
    assert isinstance(stage, DrawSample | ImportLabels | Judge)
    given = most_pairs(planned, planned[stage.pairs.parent])
    return min(given, stage.size) if isinstance(stage, DrawSample) else given


class _CensusPlan:
    def __init__(self, data: DataPlan, models: ModelPlan) -> None:
        self._data, self._models, self._census = data, models, data.settings.census
        able = {key: x for key, x in data.settings.models.items() if x.runs_here or x.served}
        if self._census.judge not in (None, *able):
            raise InputError(
                f"census.judge: {self._census.judge!r} is no served or local model; "
                f"accepted: {', '.join(able)}"
            )
        self._judge_name = able[self._census.judge].name if self._census.judge else None

    def table(self, published: dict[str, dict[str, float]]) -> Report:
        datasets, absent = [], {}
        for key, source in INSTRUCTIONS.items():
            matches = judged = None
            try:
                matches, size = self._matches(key), self._census.judged
                judged = self._judged(key, self._drawn(key, size) if size else matches)
            except Absent as reason:
                absent["Directional QA" if matches else source.name] = str(reason)
            figures = published.get(source.name, {})
            datasets.append(self._counted(key, matches=matches, judged=judged, published=figures))
        return self._report("table9", datasets, absent, self._judge_name)

    def sample(self) -> Report:
        key, sample, absent = self._census.label_dataset, None, {}
        try:
            sample = self._drawn(key, self._census.to_label)
        except Absent as reason:
            absent["The sample"] = str(reason)
        return self._report("census_sample", [self._counted(key, sample=sample)], absent)

    def figure(self) -> Report:
        """Only the labelled pairs are judged, so a bad label file stops it before any call."""
        census, sample, judged, absent = self._census, None, None, {}
        key = census.label_dataset
        try:
            if not census.labels:
                raise Absent(_NO_LABELS)
            sample = self._drawn(key, census.to_label)
            labelled = self._data.add(ImportLabels(name=key, pairs=sample, labels=census.labels))
            judged = self._judged(f"labelled_{key}", labelled.output)
        except Absent as reason:
            absent["Figure 7"] = str(reason)
        counted = self._counted(key, sample=judged and sample, judged=judged)
        return self._report("figure7", [counted], absent, self._judge_name)

    def _matches(self, key: str) -> Path:
        keywords = self._census.keywords
        stage = MatchKeywords(name=key, dataset=self._data.dataset(key), keywords=keywords)
        return self._data.add(stage).output

    def _drawn(self, key: str, size: int) -> Path:
        stage = DrawSample(name=key, pairs=self._matches(key), size=size, seed=self._census.seed)
        return self._data.add(stage).output

    def _judged(self, name: str, pairs: Path) -> Path:
        if not (key := self._census.judge):
            raise Absent("name a served or local model of `models` in census.judge")
        return self._models.judged(key, name, pairs, max_new_tokens=self._census.max_new_tokens)

    def _counted(self, key: str, **parts: Any) -> Counted:
        settings = self._data.settings
        stand_in = settings.stand_ins and key not in settings.datasets
        return Counted(name=INSTRUCTIONS[key].name, stand_in=stand_in, **parts)

    def _report(
        self, name: str, datasets: list[Counted], absent: dict[str, str], judge: str | None = None
    ) -> Report:
        results = CensusResults(datasets=tuple(datasets), judge=judge)
        scale = self._data.settings.scale
        return self._data.add(Report(name=name, scale=scale, absent=absent, census=results))
