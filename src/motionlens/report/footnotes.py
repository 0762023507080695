"""The notes that stand under a table or figure."""

from motionlens.core.flow import flow_notes
from motionlens.core.provenance import notes_of
from motionlens.report.stage import Report


def footnotes(report: Report) -> list[str]:
    """List the absences that were planned, and what the report's stages noted."""
    lines = flow_notes(row.label for row in report.rows if row.reads_flow)
    lines += report.absences()
    for name, file in (report.examples | report.noted).items():
        lines += [f"{name}: {note}." for note in notes_of(file)]
    for row in report.rows:
        for name, file in row.records.items():
            lines += [f"{row.label}, {name}: {note}." for note in notes_of(file)]
    return lines
