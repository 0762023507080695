"""What was measured of the models in a report, and laying it out as a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from motionlens.analysis.measures import ABSENT, Key, Measure, read_measures, share
from motionlens.analysis.protocol import around
from motionlens.core.modirect import LETTERS, SOURCE
from motionlens.core.records import read_records
from motionlens.evaluation.scoring import score
from motionlens.report.table import Table
from motionlens.studies.diagnosis.inputs import DiagnosedModel, DiagnosisInputs

UNTUNED = "Untuned"

Cells = Mapping[Any, Mapping[str, Measure]]  # by the tuple of a row's labels, then by column

_NO_MODEL = DiagnosedModel(
    label="", published_as="", backbone="", experiment=None, is_plain=False, absent={"": ""}
)


@dataclass(frozen=True)
class Measured:
    """One model's measures. Call it with the parts of a Key to look one up."""

    spec: DiagnosedModel
    measures: dict[Key, Measure]

    @classmethod
    def of(cls, spec: DiagnosedModel) -> "Measured":
        measures = {key: x for file in spec.measures for key, x in read_measures(file).items()}
        for domain, file in spec.records:
            measures |= _accuracies(domain, file, "reply")
        for domain, file in spec.steered.items():
            measures |= _accuracies(domain, file, "option_scores")
        return cls(spec, measures)

    def __call__(
        self, name: str, domain: str = "", tap: str = "", layer: int = 0, variant: str = ""
    ) -> Measure:
        key = Key(name, domain, tap, layer, variant)
        if key not in self.measures and (self.spec.absent or ABSENT in self.measures):
            return self.measures.get(ABSENT, Measure.empty(""))  # nothing else excuses it
        return self.measures[key]

    @property
    def tuning(self) -> str:
        return self.spec.experiment or UNTUNED

    @property
    def layers(self) -> range:
        return range(1, 1 + max((key.layer for key in self.measures), default=0))

    def variants(self, name: str) -> list[str]:
        return list(dict.fromkeys(key.variant for key in self.measures if key.name == name))

    def binding(self, domain: str, task: str = LETTERS) -> tuple[Measure, Measure, Measure]:
        """Return the final readout's probe, the answers on the same clips, and their gap."""
        probe = self("probe", domain, "readout", len(self.layers), task)
        answers = self("answers", domain, variant=task)
        return probe, answers, probe - answers

    def magnitude(self, domain: str, layer: int) -> Measure:
        return self("magnitude", domain, layer=layer, variant="direction")

    def relative_magnitude(self, domain: str, layer: int) -> Measure:
        return self.magnitude(domain, layer) / self.magnitude(SOURCE, layer)


def _accuracies(domain: str, file: Path, score_by: str) -> dict[Key, Measure]:
    """Measure the accuracy on each task, by the way of scoring that `score_by` names."""
    scored = score(read_records(file))
    found = {Key("chance", domain): Measure.plain(100 * scored["chance"].mean())}
    for task, rows in scored.groupby("task", sort=False):
        found[Key("accuracy", domain, variant=task)] = share(rows[score_by], rows["scene"])
        if score_by == "reply":
            found[Key("unparsed", domain, variant=task)] = share(rows["unparsed"], rows["scene"])
    return found


class Findings:
    """The measures of all the models in one report, and the notes on what is missing."""

    def __init__(self, diagnosed: DiagnosisInputs, scale: str, notes: Sequence[str]) -> None:
        self.scale, self.diagnosed = scale, diagnosed
        self.models = list(map(Measured.of, self.diagnosed.subjects))
        self.tuned = [model for model in self.models if model.spec.experiment]
        self.untuned = _first(x for x in self.models if not x.spec.experiment)
        self.plain = _first(x for x in self.tuned if x.spec.is_plain)
        self.repaired = _first(x for x in self.tuned if not x.spec.is_plain)
        self.notes = list(notes)
        if self.layer() and Key("layer") not in self.plain.measures:
            self.notes.append("Without the plainly tuned model, the layer is another model's.")

    def layer(self, backbone: str | None = None) -> int:
        """Return the layer at which a backbone's models are compared: its plainly tuned one's."""
        backbone = backbone or _first(self.models).spec.backbone
        models = [x for x in (*self.tuned, self.untuned) if x.spec.backbone == backbone]
        return next((int(x("layer").value) for x in models if Key("layer") in x.measures), 0)

    @property
    def at_layer(self) -> str:
        """The end of a title that names the layer, if there is one."""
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
        wide_rows, long_rows = [], []
        for key, row in cells.items():
            wide_rows.append([*key, *(row[x].value if x in row else None for x in columns)])
            published = self._published(key)
            for column, cell in row.items():
                numbers = [cell.value, *cell.interval, cell.scenes or None, cell.shuffled]
                long_rows.append([self.scale, *key, column, *numbers, published.get(column)])
        wide = pd.DataFrame(wide_rows, columns=[*labels, *columns])
        fields = ["column", "value", "low", "high", "scenes", "shuffled", "published"]
        long = pd.DataFrame(long_rows, columns=["scale", *labels, *fields])
        reasons = (cell.reason for row in cells.values() for cell in row.values() if cell.reason)
        backbones = {model.spec.backbone for model in self.models}
        of = f" of {backbones.pop()}" if len(backbones) == 1 else ""
        return Table(
            f"{title}{of}, at {self.scale} scale.",
            wide.astype(dict.fromkeys(columns, float)),
            long.astype({"scenes": "Int64", "shuffled": float}).round(max(2, decimals)),
            (*notes, *self.notes, *(f"{reason}." for reason in dict.fromkeys(reasons))),
            decimals,
        )

    def _published(self, labels: Iterable[str]) -> dict[str, float]:
        aliases = {}
        for spec in self.diagnosed.subjects:
            aliases[spec.label] = spec.published_as
            aliases[spec.backbone] = spec.published_as.partition(" w/ ")[0]
        return self.diagnosed.published.get(" | ".join(aliases.get(x, x) for x in labels), {})


def _first(models: Iterable[Measured]) -> Measured:
    return next(iter(models), Measured(_NO_MODEL, {}))
