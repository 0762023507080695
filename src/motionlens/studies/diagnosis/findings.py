"""What was measured of the models in a report, and laying it out as a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from motionlens.analysis.measures import ABSENT, Key, Measure, read_measures, share
from motionlens.analysis.protocol import around
from motionlens.core.modirect import LETTERS
from motionlens.core.records import read_records
from motionlens.evaluation.scoring import score
from motionlens.report.table import Table
from motionlens.studies.diagnosis.report import DiagnosedModel, DiagnosisReport

UNTUNED = "Untuned"

Cells = Mapping[Any, Mapping[str, Measure]]  # by the tuple of a row's labels, then by column

_NOBODY = DiagnosedModel(
    label="", published_as="", backbone="", experiment=None, is_plain=False, absent={"": ""}
)


@dataclass(frozen=True)
class Measured:
    """One model's measures. Call it for one."""

    subject: DiagnosedModel
    measures: dict[Key, Measure]

    @classmethod
    def of(cls, subject: DiagnosedModel) -> "Measured":
        measures = {key: x for file in subject.measures for key, x in read_measures(file).items()}
        for domain, file in subject.records:
            measures |= _accuracies(domain, file, "reply")
        for domain, file in subject.steered.items():
            measures |= _accuracies(domain, file, "option_scores")
        return cls(subject, measures)

    def __call__(
        self, name: str, domain: str = "", tap: str = "", layer: int = 0, variant: str = ""
    ) -> Measure:
        key = Key(name, domain, tap, layer, variant)
        if key not in self.measures and (self.subject.absent or ABSENT in self.measures):
            return self.measures.get(ABSENT, Measure.empty(""))  # nothing else excuses it
        return self.measures[key]

    @property
    def tuning(self) -> str:
        return self.subject.experiment or UNTUNED

    @property
    def layers(self) -> range:
        return range(1, 1 + max((key.layer for key in self.measures), default=0))

    def variants(self, name: str) -> list[str]:
        return list(dict.fromkeys(key.variant for key in self.measures if key.name == name))

    def binding(self, domain: str, task: str = LETTERS) -> tuple[Measure, Measure, Measure]:
        """The final readout's probe, the answers on the same clips, and the gap between them."""
        probe = self("probe", domain, "readout", len(self.layers), task)
        answers = self("answers", domain, variant=task)
        return probe, answers, probe - answers

    def magnitude(self, domain: str, layer: int) -> Measure:
        return self("magnitude", domain, layer=layer, variant="direction")


def _accuracies(domain: str, file: Path, right: str) -> dict[Key, Measure]:
    """By task. `right` is the way of scoring."""
    verdicts = score(read_records(file))
    found = {Key("chance", domain): Measure.plain(100 * verdicts["chance"].mean())}
    for task, own in verdicts.groupby("task", sort=False):
        found[Key("accuracy", domain, variant=task)] = share(own[right], own["scene"])
        if right == "reply":
            found[Key("unparsed", domain, variant=task)] = share(own["unparsed"], own["scene"])
    return found


class Findings:
    def __init__(self, report: DiagnosisReport) -> None:
        self.scale, self.diagnosed = report.scale, report.diagnosed
        self.models = list(map(Measured.of, self.diagnosed.subjects))
        self.tuned = [model for model in self.models if model.subject.experiment]
        self.untuned = _first(x for x in self.models if not x.subject.experiment)
        self.plain = _first(x for x in self.tuned if x.subject.is_plain)
        self.repaired = _first(x for x in self.tuned if not x.subject.is_plain)
        self.notes = report.absences()
        if self.layer() and Key("layer") not in self.plain.measures:
            self.notes.append("Without the plainly tuned model, the layer is another model's.")

    def layer(self, backbone: str | None = None) -> int:
        """The one that a backbone's models are compared at: that of its plainly tuned model."""
        backbone = backbone or _first(self.models).subject.backbone
        own = [x for x in (*self.tuned, self.untuned) if x.subject.backbone == backbone]
        return next((int(x("layer").value) for x in own if Key("layer") in x.measures), 0)

    @property
    def at_layer(self) -> str:
        """For a title."""
        return f" at layer {self.layer()}" if self.layer() else ""

    def layers(self, *offsets: int) -> list[int]:
        return around(self.layer(), offsets, max((len(x.layers) for x in self.models), default=0))

    def table(
        self,
        title: str,
        labels: Sequence[str],
        cells: Cells,
        decimals: int = 1,
        notes: Sequence[str] = (),
    ) -> Table:
        columns = list(dict.fromkeys(column for row in cells.values() for column in row))
        wide = pd.DataFrame(
            [
                [*key, *(row[x].value if x in row else None for x in columns)]
                for key, row in cells.items()
            ],
            columns=[*labels, *columns],
        ).astype(dict.fromkeys(columns, float))
        long = pd.DataFrame(
            [
                [
                    self.scale,
                    *key,
                    column,
                    x.value,
                    *x.interval,
                    x.scenes or None,
                    x.shuffled,
                    self._published(key).get(column),
                ]
                for key, row in cells.items()
                for column, x in row.items()
            ],
            columns=[
                "scale",
                *labels,
                "column",
                "value",
                "low",
                "high",
                "scenes",
                "shuffled",
                "published",
            ],
        )
        reasons = dict.fromkeys(
            x.reason for row in cells.values() for x in row.values() if x.reason
        )
        backbones = {model.subject.backbone for model in self.models}
        of = f" of {backbones.pop()}" if len(backbones) == 1 else ""
        return Table(
            f"{title}{of}, at {self.scale} scale.",
            wide,
            long.astype({"scenes": "Int64", "shuffled": float}).round(max(2, decimals)),
            (*notes, *self.notes, *(f"{reason}." for reason in reasons)),
            decimals,
        )

    def _published(self, labels: Iterable[str]) -> dict[str, float]:
        theirs = {}
        for subject in self.diagnosed.subjects:
            theirs[subject.label] = subject.published_as
            theirs[subject.backbone] = subject.published_as.partition(" w/ ")[0]
        return self.diagnosed.published.get(" | ".join(theirs.get(x, x) for x in labels), {})


def _first(models: Iterable[Measured]) -> Measured:
    return next(iter(models), Measured(_NOBODY, {}))
