"""From a Report to its files."""

from pathlib import Path

from motionlens.core.stages import Report
from motionlens.report import (
    accuracy,
    census,
    charts,
    combined,
    composition,
    demo,
    footage,
    retention,
    samples,
    sources,
    speed,
)
from motionlens.report.diagnosis import index, prompt_figures
from motionlens.report.diagnosis.findings import Findings
from motionlens.report.motion_o import index as motion_o
from motionlens.report.own import tables as own
from motionlens.report.own.page import page

_TABLES = {
    "blindness": (accuracy.blindness, charts.first_look),
    "table1": (accuracy.table1, charts.bar_chart),
    "flow": (accuracy.flow, None),
    "retention": (retention.retention, None),
    "controls": (accuracy.controls, charts.bar_chart),
    "table4": (accuracy.table4, None),
    "table5": (sources.table5, None),
    "table6": (sources.table6, None),
    **dict.fromkeys(accuracy.ABLATED, (accuracy.ablation, None)),
    "combined": (combined.combined, None),
    "speed": (speed.speed, None),
    "evaluation": (own.evaluation, None),
    "repair": (own.repair, None),
    "table7": (composition.table7, None),
    "table9": (census.table9, None),
    "table42": (accuracy.table42, None),
    "table43": (accuracy.table43, None),
    **{name: (tabulate, None) for name, tabulate in motion_o.TABLES.items()},
}
_FIGURES = {
    "verdict": page,
    "demo": demo.demo,
    "figure1": charts.figure1,
    "figure7": census.figure7,
    "census_sample": census.sample,
    "figure8": prompt_figures.figure8,
    **dict.fromkeys(prompt_figures.PROMPT_OF, prompt_figures.text_prompt),
    "figure12": samples.figure12,
    "figure13": samples.figure13,
    "figure14": footage.figure14,
    **dict.fromkeys(["figure18", "figure19", "figure20"], footage.descriptions),
    **motion_o.FIGURES,
}


def build(report: Report, stem: Path) -> None:
    if report.name in index.FIGURES:
        index.FIGURES[report.name](Findings(report), stem)
    elif report.name in index.TABLES:
        index.TABLES[report.name](Findings(report)).write(stem)
    elif report.name in _FIGURES:
        _FIGURES[report.name](report, stem)
    else:
        tabulate, chart = _TABLES[report.name]
        table = tabulate(report)
        table.write(stem)
        if chart:
            chart(report, table, stem)
