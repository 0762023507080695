"""The notes that stand under a table or figure."""

from motionlens.core.flow import flow_notes
from motionlens.core.provenance import notes_of
from motionlens.report.stage import Report


def footnotes(report: Report) -> list[str]:
    """List the absences that were planned, and what the report's stages noted."""
    lines = flow_notes(row.label for row in report.rows if row.reads_flow)
    lines += report.absences()
    lines += [
        f"{name}: {x}."
        for name, file in (report.examples | report.noted).items()
        for x in notes_of(file)
    ]
    for row in report.rows:
        lines += [
            f"{row.label}, {name}: {x}." for name, y in row.records.items() for x in notes_of(y)
        ]
    return lines
