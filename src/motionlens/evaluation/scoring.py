"""Scoring Records, and grouping their scores."""

import numpy as np
import pandas as pd

from motionlens.core.records import Record


def score(records: pd.DataFrame) -> pd.DataFrame:
    """Mark each answer as right by its `reply` and by its `option_scores`, or as `unparsed`.

    An unparsed reply counts as wrong. It is also `cut` if it ran out of tokens before it picked.
    `said` and `likeliest` are the options that the reply and the scores pick. `answer` and
    `offered`, the sorted options, are in lower case, since they name classes.
    """
    marks = []
    for record in (Record(**row) for row in records.to_dict("records")):
        picked, scores = record.picked, record.option_scores
        right = [option == record.answer for option in record.options]  # a few repeat one
        by_scores = right[np.argmax(scores)] if len(scores) else np.nan
        is_right, is_unparsed = picked is not None and right[picked], picked is None
        said = "" if picked is None else record.options[picked]
        likeliest = record.options[np.argmax(scores)] if len(scores) else None
        is_cut = is_unparsed and record.is_cut
        classes = record.answer.casefold(), tuple(sorted(map(str.casefold, record.options)))
        marks.append((is_right, by_scores, is_unparsed, is_cut, said, likeliest, *classes))
    columns = ["reply", "option_scores", "unparsed", "cut", "said", "likeliest"]
    columns += ["answer", "offered"]
    questions = records[["example", "scene", "clip", "task", "rotation"]]
    scored = questions.join(pd.DataFrame(marks, columns=columns, index=records.index))
    return scored.assign(chance=1 / records["options"].map(len))


def all_right(scored: pd.DataFrame) -> pd.DataFrame:
    """Merge a scene's questions under one order of options into a row, right only if all are.

    That is a clip with its reversal, or the four questions of Vinoground's group score.
    """
    return scored.groupby(["scene", "rotation"], as_index=False).agg(
        example=("example", "first"),
        reply=("reply", "all"),
        option_scores=("option_scores", "min"),
        unparsed=("unparsed", "any"),
        cut=("cut", "any"),
        chance=("chance", "prod"),
    )


def with_originals(scored: pd.DataFrame, control: str) -> pd.DataFrame:
    """Score each clip of the task `control` with the clip that it was made from, as one."""
    originals = scored["clip"].str.removesuffix(f"-{control}")
    both = scored[originals.isin(originals[scored["task"] == control])]
    return all_right(both.assign(rotation=originals + "/" + both["rotation"].astype(str)))


def by_question(scored: pd.DataFrame) -> pd.DataFrame:
    """Average each question's rotations, so that one with more options weighs no more."""
    question = scored["example"].str.rpartition("/")[0]
    shares = ["reply", "option_scores", "unparsed", "cut", "chance"]
    return scored.groupby(["scene", question])[shares].mean().reset_index("scene")
