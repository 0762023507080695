"""What a table or figure lacks, and why."""

from pathlib import Path

from motionlens.core.files import read_json
from motionlens.core.plan.reports import explain_absences
from motionlens.core.provenance import FILE
from motionlens.core.stages import Report


def gaps(report: Report) -> list[str]:
    """Those known when it was planned, and those that its stages noted."""
    lines = explain_absences(report.absent, report.rows)
    lines += [f"{name}: {x}." for name, file in report.examples.items() for x in _noted(file)]
    for row in report.rows:
        lines += [
            f"{row.label}, {name}: {x}." for name, y in row.records.items() for x in _noted(y)
        ]
    return lines


def _noted(product: Path) -> list[str]:
    provenance = product.with_name(FILE)
    return list(read_json(provenance).get("notes", [])) if provenance.exists() else []
