"""Tag accuracy, box overlap and each reward, on held-out synthetic clips."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Any

import pandas as pd

from motionlens.core.example import Example, read_examples
from motionlens.core.records import read_records
from motionlens.core.stages import Report, Row
from motionlens.datasets.stgr import FROZEN, TRACED
from motionlens.evaluation.statistics import accuracy, paired_gain
from motionlens.evaluation.tags import matches, paired_tags
from motionlens.motion.descriptors import COMPASS, SCALES, SPEEDS, STAT, Motion
from motionlens.motion.traces import Trace, as_fractions
from motionlens.report.table import Table
from motionlens.training.rewards import score_trace

CONSTANT = "Best constant guess"

_TERMS = {
    "spatial": "Box IoU",
    "accuracy": "Answer",
    "temporal_point": "Time",
    "trajectory": "Trajectory",
    "grounding": "Grounding",
    "format": "Format",
}
_FIELDS = ("scenes", "value", "low", "high", "gain", "gain_low", "gain_high", "p_value")

Verdicts = dict[str, pd.Series]  # by column; each is indexed by scene


def replies_of(row: Row) -> dict[tuple[str, str], str]:
    """By scene and task, with their boxes as fractions."""
    records = read_records(row.records["stories"])[["scene", "task", "reply", "box_units"]]
    return {(x, task): as_fractions(reply, units) for x, task, reply, units in records.to_numpy()}


def synthetic(report: Report) -> Table:
    examples = [x for x in read_examples(report.examples["stories"]) if x.task == TRACED]
    verdicts = {CONSTANT: _constant_guess(examples)}
    verdicts |= {row.label: _verdicts(examples, replies_of(row)) for row in report.rows}
    parents = {row.label: row.parent for row in report.rows}
    long = pd.DataFrame(
        [
            {"scale": report.scale, "method": label, "column": column, "parent": parents.get(label)}
            | _cell(values, verdicts.get(parents.get(label) or "", {}).get(column))
            for label, own in verdicts.items()
            for column, values in own.items()
        ],
        columns=["scale", "method", "column", *_FIELDS[:4], "parent", *_FIELDS[4:]],
    )
    wide = long.pivot(index="method", columns="column", values="value")
    wide = wide.reindex(index=list(verdicts), columns=list(verdicts[report.rows[0].label]))
    notes = (
        "Box IoU to Format are rewards, and Reward is their mean. A missing tag counts as wrong.",
        "Still when frozen is the share of moving objects that are tagged STAT on frozen frames.",
    )
    return Table(
        f"Motion tags and rewards (%) on held-out synthetic clips, at {report.scale} scale.",
        wide.rename_axis(index="method", columns=None).reset_index(),
        long.round(4),
        notes,
    )


def _verdicts(examples: Sequence[Example], replies: Mapping[tuple[str, str], str]) -> Verdicts:
    found: list[tuple[str, str, float]] = []
    for example in examples:
        said, still = (replies[example.scene, task] for task in (TRACED, FROZEN))
        true, terms = (
            Trace.parse(example.answer),
            score_trace(said, json.loads(example.record), still),
        )
        rewards = {column: terms.get(term, 0.0) for term, column in _TERMS.items()}
        own = [("Well-formed", float(terms["format"] == 1))]
        for pair in paired_tags(Trace.parse(said), true):
            own += [(_title(*key), right) for key, right in matches(*pair).items()]
        own += [*rewards.items(), ("Reward", fmean(rewards.values()))]
        frozen, moving = next(paired_tags(Trace.parse(still), true))
        if moving.direction != STAT:
            own.append(("Still when frozen", bool(frozen and frozen.direction == STAT)))
        found += [(example.scene, column, value) for column, value in own]
    return _by_column(found)


def _constant_guess(examples: Sequence[Example]) -> Verdicts:
    """For each column, the one tag that would score most on these very clips."""
    tags = [
        (x.scene, true) for x in examples for _, true in paired_tags(*[Trace.parse(x.answer)] * 2)
    ]
    guesses = [
        _by_column(
            [
                (scene, _title(*key), right)
                for scene, true in tags
                for key, right in matches(guess, true).items()
            ]
        )
        for guess in (Motion(*words) for words in product((*COMPASS, STAT), SPEEDS, SCALES))
    ]
    return {column: max((x[column] for x in guesses), key=pd.Series.mean) for column in guesses[0]}


def _title(attribute: str, strictness: str) -> str:
    return attribute.capitalize() + ", adjacent" * (strictness == "adjacent")


def _by_column(found: Sequence[tuple[str, str, float]]) -> Verdicts:
    table = pd.DataFrame(found, columns=["scene", "column", "value"]).set_index("scene")
    return {str(x): own["value"].astype(float) for x, own in table.groupby("column", sort=False)}


def _cell(values: pd.Series, parent: pd.Series | None) -> dict[str, Any]:
    numbers = [values.index.nunique(), *(100 * bound for bound in accuracy([values]))]
    if parent is not None:
        gain, p_value = paired_gain([values], [parent])
        numbers += [*(100 * bound for bound in gain), p_value]
    return dict(zip(_FIELDS, numbers, strict=False))
