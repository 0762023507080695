"""From Records to verdicts."""

import numpy as np
import pandas as pd

from motionlens.evaluation.choices import parse_choice, parse_word


def score(records: pd.DataFrame) -> pd.DataFrame:
    """Whether each answer is right by its `reply` and by its `option_scores`, or is `unparsed`.

    An unparsed reply counts as wrong.
    """
    verdicts = []
    for record in records.to_dict("records"):
        options = list(record["options"])
        right = options.index(record["answer"])
        picked = (parse_choice if record["lettered"] else parse_word)(record["reply"], options)
        verdicts.append(
            (picked == right, np.argmax(record["option_scores"]) == right, picked is None)
        )
    columns = ["reply", "option_scores", "unparsed"]
    questions = records[["example", "scene", "clip", "task", "rotation"]]
    scored = questions.join(pd.DataFrame(verdicts, columns=columns, index=records.index))
    return scored.assign(chance=1 / records["options"].map(len))


def both_ways(verdicts: pd.DataFrame) -> pd.DataFrame:
    """One row for a clip and its reversal under one order of options: right only if both are."""
    return verdicts.groupby(["scene", "rotation"], as_index=False).agg(
        example=("example", "first"),
        reply=("reply", "all"),
        option_scores=("option_scores", "all"),
        unparsed=("unparsed", "any"),
        chance=("chance", "prod"),
    )
