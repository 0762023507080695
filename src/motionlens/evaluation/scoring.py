"""From Records to verdicts."""

import re

import numpy as np
import pandas as pd

from motionlens.evaluation.choices import parse_choice, parse_word

_NUMBER = re.compile(r"(^\W{0,9}(?!\d \w)|\b(?:option|answer is|answer:) )([1-9])\b", re.IGNORECASE)


def score(records: pd.DataFrame) -> pd.DataFrame:
    """Whether each answer is right by its `reply` and by its `option_scores`, or is `unparsed`.

    An unparsed reply counts as wrong.
    """
    verdicts = []
    for record in records.to_dict("records"):
        options = list(record["options"])
        reply, scores = record["reply"], record["option_scores"]
        if record.get("numbered"):
            reply = _NUMBER.sub(lambda label: f"{label[1]}({chr(ord('@') + int(label[2]))})", reply)
        picked = (parse_choice if record["lettered"] else parse_word)(reply, options)
        right = [option == record["answer"] for option in options]  # a few questions repeat one
        by_scores = right[np.argmax(scores)] if len(scores) else np.nan
        verdicts.append((picked is not None and right[picked], by_scores, picked is None))
    columns = ["reply", "option_scores", "unparsed"]
    questions = records[["example", "scene", "clip", "task", "rotation"]]
    scored = questions.join(pd.DataFrame(verdicts, columns=columns, index=records.index))
    return scored.assign(chance=1 / records["options"].map(len))


def all_right(verdicts: pd.DataFrame) -> pd.DataFrame:
    """One row for a scene's questions under one order of options: right only if all are.

    That is a clip with its reversal, or the four questions of Vinoground's group score.
    """
    return verdicts.groupby(["scene", "rotation"], as_index=False).agg(
        example=("example", "first"),
        reply=("reply", "all"),
        option_scores=("option_scores", "min"),
        unparsed=("unparsed", "any"),
        chance=("chance", "prod"),
    )


def by_question(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The mean over each question's rotations, so that one with more options weighs no more."""
    question = verdicts["example"].str.rpartition("/")[0]
    shares = ["reply", "option_scores", "unparsed", "chance"]
    return verdicts.groupby(["scene", question])[shares].mean().reset_index("scene")
