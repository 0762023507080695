"""The profile: a column for each kind of motion, which weighs the kind's questions equally."""

from dataclasses import replace

from motionlens.kinds import columns, kinds
from motionlens.kinds.examples import ONE_FRAME
from motionlens.report.accuracy import table_of, task
from motionlens.report.cells import Column
from motionlens.report.stage import Report
from motionlens.report.table import Table

_GROUNDS = {"photos": "cut-outs on photos", "plain": "shapes on plain grounds"}
_NOTE = (
    "Ours, and in neither paper. The wordings are held out from training. One frame is the "
    "control: the middle frame alone, over all these kinds."
)


def profile(report: Report) -> Table:
    cells: dict[str, Column] = {}
    for name in report.columns:
        kind = kinds()[columns()[name][0]]
        cells[kind.title] = [task(name, question.name) for question in kind.questions]
    cells["One frame"] = [task(name, ONE_FRAME) for name in report.columns]
    ground = _GROUNDS[columns()[report.columns[0]][1]]
    table = table_of(report, f"Kinds of motion, as {ground}", cells)
    questions = (x for name in report.columns for x in kinds()[columns()[name][0]].questions)
    frames = ", ".join(f"{x.fewest_frames} for {x.name}" for x in questions if x.fewest_frames > 2)
    shown = [f"A model is always shown the frames that a question needs: {frames}."] * bool(frames)
    return replace(table, notes=(_NOTE, *shown, *table.notes))
