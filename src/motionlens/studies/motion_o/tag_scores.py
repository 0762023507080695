"""The accuracy of a model's motion tags, and of the best constant guess."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from statistics import fmean

import pandas as pd

from motionlens.core.example import Example
from motionlens.motion.descriptors import COMPASS, SCALES, SPEEDS, STAT, Motion
from motionlens.motion.traces import Trace
from motionlens.studies.motion_o.scores import Scores, by_column
from motionlens.studies.motion_o.tag_matching import ATTRIBUTES, matches, paired_tags

CONSTANT = "Best constant guess"
EXACT = (*map(str.capitalize, ATTRIBUTES), "Avg")
ADJACENT = tuple(f"{column}, adjacent" for column in EXACT)


def tag_accuracy(examples: Sequence[Example], traces: Mapping[str, str]) -> Scores:
    return _scores(
        (example.scene, *pair)
        for example in examples
        for pair in paired_tags(Trace.parse(traces[example.id]), Trace.parse(example.answer))
    )


def constant_guess(examples: Sequence[Example]) -> Scores:
    """Score, for each column, the one tag that would do best on these very clips."""
    tags = [(x.scene, y) for x in examples for _, y in paired_tags(*[Trace.parse(x.answer)] * 2)]
    guesses = [
        _scores((scene, Motion(*words), true) for scene, true in tags)
        for words in product((*COMPASS, STAT), SPEEDS, SCALES)
    ]
    return {column: max((x[column] for x in guesses), key=pd.Series.mean) for column in guesses[0]}


def _scores(pairs: Iterable[tuple[str, Motion | None, Motion]]) -> Scores:
    def columns(said: Motion | None, true: Motion) -> Iterator[tuple[str, float]]:
        for names, tolerance in (EXACT, 0), (ADJACENT, 1):
            right = matches(said, true, tolerance)
            yield from zip(names, [*right, fmean(right)], strict=True)

    return by_column((scene, *x) for scene, said, true in pairs for x in columns(said, true))
