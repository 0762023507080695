"""Scoring each category of a user's clip list by itself."""

from functools import partial

import pandas as pd

from motionlens.core.example import read_examples
from motionlens.datasets.clip_lists.spans import QUESTION
from motionlens.report.cells import Column, Stratum
from motionlens.report.stage import Report
from motionlens.studies.user_model.plan import CLIPS

_TASKS = ("direction", "reversed", QUESTION)  # without the controls and the clips that it has seen


def category_columns(report: Report) -> tuple[dict[str, Column], list[str]]:
    """Return a column for each category of two scenes or more, and a note on the others."""
    if not report.categories:
        return {}, []
    scene_of = {x.clip: x.scene for x in read_examples(report.examples[CLIPS]) if x.task in _TASKS}
    columns, too_small = {}, []
    for category, clips in report.categories.items():
        if len({scene_of[clip] for clip in clips if clip in scene_of}) > 1:
            stratum = Stratum(CLIPS, partial(_of_clips, clips), weighs_classes=True)
            columns[f"Category: {category}"] = [stratum]
        else:
            too_small.append(category)
    note = f"These categories have under two scenes to test, and no score: {', '.join(too_small)}."
    return columns, [note] if too_small else []


def _of_clips(clips: tuple[str, ...], scored: pd.DataFrame) -> pd.DataFrame:
    asked = scored[scored["task"].isin(_TASKS)]
    return asked[asked["clip"].str.removesuffix("-reversed").isin(clips)]
