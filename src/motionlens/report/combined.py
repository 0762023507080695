"""The motion loss crossed with motion tags. Neither paper has this table."""

import json

from motionlens.core.catalogue import MOTION_O, VSTAR, title_of
from motionlens.core.example import read_examples
from motionlens.core.plan.stories import STORIES
from motionlens.core.records import read_records
from motionlens.core.stages import Report, Row
from motionlens.datasets.stgr.prompts import TRACED
from motionlens.evaluation.scoring import score
from motionlens.report.accuracy import stratum_of
from motionlens.report.motion_o.benchmarks import choices, unread_grades, vstar
from motionlens.report.motion_o.scores import Scores, by_column, tabulate, traces_of
from motionlens.report.motion_o.tag_scores import EXACT, tag_accuracy
from motionlens.report.table import Table
from motionlens.training.rewards import score_trace

_NOTES = (
    "Direction questions are scored by their options, since these models reply with a trace.",
    "Answer and Box IoU are rewards of the held-out traces. A missing tag counts as wrong.",
)


def combined(report: Report) -> Table:
    traced, *others = report.columns
    scores = {
        row.label: _directions(row, others)
        | _traces(report, row, traced)
        | vstar(report, row)
        | choices(row)
        for row in report.rows
    }
    columns = ["Answer", "Box IoU", *(f"Tag {x.lower()}" for x in EXACT[:3])]
    columns += ["mAM" if name == VSTAR else title_of(name) for name in others]
    data = "synthetic stories" if traced == STORIES else traced
    notes = [*_NOTES, *(line for row in report.rows for line in unread_grades(row))]
    title = f"DeltaDirect and motion tags, tuned on {data} (%)"
    return tabulate(report, title, scores, columns, notes, unbounded=["mLGM"])


def _directions(row: Row, names: list[str]) -> Scores:
    files = {x: row.records[x] for x in names if x in row.records and x not in MOTION_O}
    records = {name: each for name, file in files.items() if len(each := read_records(file))}
    return {
        name: stratum_of(name).select(score(each)).set_index("scene")["option_scores"].astype(float)
        for name, each in records.items()
    }


def _traces(report: Report, row: Row, name: str) -> Scores:
    if name not in row.records:
        return {}
    examples = [x for x in read_examples(report.examples[name]) if x.task == TRACED]
    traces = traces_of(row, name)
    terms = [(x.scene, score_trace(traces[x.id], json.loads(x.record))) for x in examples]
    tags = {f"Tag {x.lower()}": values for x, values in tag_accuracy(examples, traces).items()}
    return tags | by_column(
        (scene, column, own[term])
        for scene, own in terms
        for term, column in (("accuracy", "Answer"), ("spatial", "Box IoU"))
    )
