"""What a table or figure lacks, and why."""

from motionlens.core.flow import flow_notes
from motionlens.core.plan.reports import explain_absences
from motionlens.core.provenance import notes_of
from motionlens.core.stages import Report


def gaps(report: Report) -> list[str]:
    """Those known when it was planned, and those that its stages noted."""
    lines = flow_notes(row.label for row in report.rows if row.reads_flow)
    lines += explain_absences(report.absent, report.rows)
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
