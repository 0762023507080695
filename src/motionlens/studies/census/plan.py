"""Planning the census of instruction data: Table 9, the sample to label, and Figure 7."""

from pathlib import Path
from typing import Any

from motionlens.planning.data import Absent
from motionlens.planning.planner import Planner, StudyPlan
from motionlens.report.stage import Report
from motionlens.settings.catalogue import INSTRUCTIONS
from motionlens.studies.census.settings import CensusSettings
from motionlens.studies.census.stages import (
    CENSUS_PROMPT,
    CensusReport,
    CensusResults,
    CountedDataset,
    DrawSample,
    ImportLabels,
    MatchKeywords,
)

_NO_LABELS = (
    "there is no label file; fill in a copy of results/census_sample.csv, and name it in "
    "census.labels"
)


class CensusPlan(StudyPlan[CensusSettings]):
    def __init__(self, planner: Planner) -> None:
        super().__init__(planner)
        self._census, models = self.settings.census, self.settings.models
        self._judge_name = models[self._census.judge].name if self._census.judge else None

    def table(self, name: str) -> Report:
        datasets, absent = [], {}
        for key, source in INSTRUCTIONS.items():
            matches = judged = None
            try:
                matches, size = self._matches(key), self._census.judged
                judged = self._judged(key, self._drawn(key, size) if size else matches)
            except Absent as reason:
                absent["Directional QA" if matches else source.name] = str(reason)
            figures = self.published(name).get(source.name, {})
            datasets.append(self._counted(key, matches=matches, judged=judged, published=figures))
        return self._report(name, datasets, absent, self._judge_name)

    def sample(self, name: str) -> Report:
        key, sample, absent = self._census.label_dataset, None, {}
        try:
            sample = self._drawn(key, self._census.to_label)
        except Absent as reason:
            absent["The sample"] = str(reason)
        return self._report(name, [self._counted(key, sample=sample)], absent, judge=None)

    def figure(self, name: str) -> Report:
        """Plan Figure 7. It judges labelled pairs only, so a bad label file costs no call."""
        census, sample, judged, absent = self._census, None, None, {}
        key = census.label_dataset
        try:
            if not census.labels:
                raise Absent(_NO_LABELS)
            sample = self._drawn(key, census.to_label)
            labelled = self.stages.add(ImportLabels(name=key, pairs=sample, labels=census.labels))
            judged = self._judged(f"labelled_{key}", labelled.output)
        except Absent as reason:
            absent["Figure 7"] = str(reason)
        counted = self._counted(key, sample=judged and sample, judged=judged)
        return self._report(name, [counted], absent, self._judge_name)

    def _matches(self, key: str) -> Path:
        keywords = self._census.keywords
        stage = MatchKeywords(name=key, dataset=self.data.dataset(key), keywords=keywords)
        return self.stages.add(stage).output

    def _drawn(self, key: str, size: int) -> Path:
        stage = DrawSample(name=key, pairs=self._matches(key), size=size, seed=self._census.seed)
        return self.stages.add(stage).output

    def _judged(self, name: str, pairs: Path) -> Path:
        if not (key := self._census.judge):
            raise Absent("name a served or local model of `models` in census.judge")
        return self.models.judged(
            key, name, pairs, prompt=CENSUS_PROMPT, max_new_tokens=self._census.max_new_tokens
        )

    def _counted(self, key: str, **parts: Any) -> CountedDataset:
        stand_in = self.settings.stand_ins and key not in self.settings.datasets
        return CountedDataset(name=INSTRUCTIONS[key].name, stand_in=stand_in, **parts)

    def _report(
        self, name: str, datasets: list[CountedDataset], absent: dict[str, str], judge: str | None
    ) -> Report:
        results = CensusResults(datasets=tuple(datasets), judge=judge)
        return self.report(name, CensusReport, absent=absent, census=results)
