"""The profile: a column for each kind of motion, which weighs the kind's questions equally."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from motionlens.evaluation.scoring import with_originals
from motionlens.kinds import columns, kinds
from motionlens.kinds.controls import CONTROLS, ONE_FRAME
from motionlens.kinds.declaration import Kind
from motionlens.report.accuracy import table_of, task
from motionlens.report.cells import Column, Stratum
from motionlens.report.stage import Report
from motionlens.report.table import Table

_GROUNDS = {"photos": "cut-outs on photos", "plain": "shapes on plain grounds"}
_NOTE = (
    "Ours, and in neither paper. The wordings are held out from training. The last columns are "
    "controls, over these kinds. One frame is the middle frame alone. A pair is a clip and a "
    "changed copy with another answer, and is right if both are."
)


def profile(report: Report) -> Table:
    asked, ground = _kinds_of(report), _GROUNDS[columns()[report.columns[0]][1]]
    cells = kind_columns(report) | _controls(asked)
    table = table_of(report, f"Kinds of motion, as {ground}", cells)
    return replace(table, notes=(_NOTE, *frames_notes(report), *table.notes))


def frames_notes(report: Report) -> list[str]:
    """Say which of a report's questions may be shown more frames than the others."""
    questions = (question for kind in _kinds_of(report).values() for question in kind.questions)
    frames = ", ".join(f"{x.fewest_frames} for {x.name}" for x in questions if x.fewest_frames > 2)
    return [f"These questions were shown at least so many frames: {frames}."] * bool(frames)


def kind_columns(report: Report) -> dict[str, Column]:
    return {
        kind.title: [task(name, question.name) for question in kind.questions]
        for name, kind in _kinds_of(report).items()
    }


def _kinds_of(report: Report) -> dict[str, Kind]:
    """Return a report's kinds, by the name of their examples."""
    return {name: kinds()[columns()[name][0]] for name in report.columns if name in columns()}


def _controls(asked: Mapping[str, Kind]) -> dict[str, Column]:
    cells = {"One frame": [task(name, ONE_FRAME) for name in asked]}
    for key, control in CONTROLS.items():
        names = [name for name, kind in asked.items() if any(map(control.changes, kind.questions))]
        if names:
            cells[control.title] = [Stratum(x, partial(with_originals, control=key)) for x in names]
    return cells
