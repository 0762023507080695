"""What a table or figure of the diagnosis is made from."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from motionlens.analysis.protocol import Probe, StoreFiles
from motionlens.core.flow import flow_notes
from motionlens.core.modirect import SOURCE
from motionlens.core.section import Section, omit_default
from motionlens.core.sources import sources_of
from motionlens.report.stage import Report, by_reason
from motionlens.studies.diagnosis.settings import Claim
from motionlens.studies.diagnosis.stages import STORE_PARSER

if TYPE_CHECKING:
    from motionlens.studies.diagnosis.findings import Findings


class DiagnosedModel(Section):
    """A model under diagnosis, tuned or not."""

    label: str
    published_as: str
    backbone: str  # the name of the untuned model
    experiment: str | None  # the name of its tuning
    is_plain: bool  # whether that is the tuning which the others are compared with
    reads_flow: bool = omit_default(False)
    measures: tuple[Path, ...] = ()
    records: tuple[tuple[str, Path], ...] = ()  # each with its domain or benchmark
    steered: dict[str, Path] = Field(default_factory=dict)  # records, by domain
    absent: dict[str, str] = Field(default_factory=dict)  # why it lacks some, by domain


class DiagnosisInputs(Section):
    subjects: tuple[DiagnosedModel, ...] = ()
    notes: tuple[str, ...] = ()
    published: dict[str, dict[str, float]] = Field(default_factory=dict)  # by row, then column
    probe: Probe
    held_out: float
    claims: dict[str, Claim] = Field(default_factory=dict)
    store: StoreFiles | None = omit_default(None)  # where its replies are shown
    domain: str = omit_default(SOURCE)  # of `store`
    kinds: tuple[str, ...] = omit_default(())  # of motion, whose questions were probed too


class DiagnosisReport(Report):
    diagnosed: DiagnosisInputs

    def source_files(self) -> list[Path]:
        return sorted({*super().source_files(), *sources_of(STORE_PARSER)})

    def builder_input(self) -> "Findings":
        from motionlens.studies.diagnosis.findings import Findings

        return Findings(self)

    def absences(self) -> list[str]:
        models = self.diagnosed.subjects
        lines = [*self.diagnosed.notes, *flow_notes(x.label for x in models if x.reads_flow)]
        for model in models:
            for reason, domains in by_reason(model.absent).items():
                partly = (model.measures or model.records) and all(domains)
                where = f" in {', '.join(domains)}" if partly else ""
                lines.append(f"{model.label} is empty{where}: {reason}.")
        return lines
