"""From a Report to its files."""

from pathlib import Path

from motionlens.core.stages import Report
from motionlens.report import accuracy, charts, composition, footage, samples, sources

_TABLES = {
    "blindness": (accuracy.blindness, charts.first_look),
    "table1": (accuracy.table1, charts.bar_chart),
    "controls": (accuracy.controls, charts.bar_chart),
    "table4": (accuracy.table4, None),
    "table5": (sources.table5, None),
    "table7": (composition.table7, None),
    "table42": (accuracy.table42, None),
    "table43": (accuracy.table43, None),
}
_FIGURES = {
    "figure12": samples.figure12,
    "figure13": samples.figure13,
    "figure14": footage.figure14,
    **dict.fromkeys(["figure18", "figure19", "figure20"], footage.descriptions),
}


def build(report: Report, stem: Path) -> None:
    if report.name in _FIGURES:
        _FIGURES[report.name](report, stem)
        return
    tabulate, chart = _TABLES[report.name]
    table = tabulate(report)
    table.write(stem)
    if chart:
        chart(report, table, stem)
