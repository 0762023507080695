"""Reading times and boxes from replies to V-STaR and TVGBench, and V-STaR's totals."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from motionlens.core.example import Box
from motionlens.motion.traces import Trace, span_in
from motionlens.motion.tracks import iou

STEPS = ("what", "when_1", "when_2", "where_1", "where_2")

_WEIGHTS = np.array([2, 1, 1, 1, 1]) / 6  # each chain has a third for `what`
_NUMBER = r"[0-9]{1,9}+(?:\.[0-9]{1,20}+)?"
_TIME = re.compile(rf"(?<![\w.])(?:[0-9]{{1,2}}[:hm]){{0,2}}{_NUMBER}")  # 65, 1:05 or 1m5s
_BARE_NUMBER = re.compile(r"\b[0-9]{1,9}(?:\.[0-9]{1,20})?\b")
_CORNER = rf"\s{{0,40}}+(-?(?:{_NUMBER}|\.[0-9]{{1,20}}+))\s{{0,40}}+"
_BOX_OR_TIME = re.compile(rf"\[{','.join([_CORNER] * 4)}\]|{_TIME.pattern}")


def answer_in(reply: str) -> str:
    """Return the answer block, or else what follows the thinking, unless that was cut off."""
    answer = Trace.parse(reply).answer
    rest = reply.rpartition("</think>")[2] if answer is None else answer
    return "" if "<think>" in rest else rest


def span_of(reply: str, strict: bool = False) -> tuple[float, float] | None:
    """Read a span in the form that was asked for, or else from the reply's only two times.

    `strict` reads as V-STaR does, to which 3.5s is 3.
    """
    answer = answer_in(reply)
    found = (_BARE_NUMBER if strict else _TIME).findall(answer)
    bare = (_seconds(found[0]), _seconds(found[1])) if len(found) == 2 else None
    return bare if strict else span_in(answer) or bare


def boxes_of(reply: str, units: Sequence[float]) -> dict[float, list[Box]]:
    """Read a reply's boxes as fractions, by second. Each goes with the time before it, as in JSON,
    or with the time after it if the answer begins with a box, as claims do."""
    parts = list(_BOX_OR_TIME.finditer(answer_in(reply)))
    step = -1 if parts and parts[0][1] else 1
    found, second, (width, height) = defaultdict(list), None, units
    for part in parts[::step]:
        if not part[1]:
            second = _seconds(part[0])
        elif second is not None:
            left, top, right, bottom = map(float, part.groups())
            found[second].append((left / width, top / height, right / width, bottom / height))
    return {second: boxes[::step] for second, boxes in found.items()}


def _seconds(time: str) -> float:
    return float(np.polyval(list(map(float, re.split("[:hm]", time))), 60))


def visual_iou(
    said: Mapping[float, Sequence[Box]], true: Sequence[tuple[float, Box]], tries: int | None = None
) -> float:
    """Average IoU over true boxes. As in V-STaR, a second's best of its first `tries` counts."""
    return fmean(
        max((iou(guess, box) for guess in said.get(second, ())[:tries]), default=0)
        for second, box in true
    )


def grade_of(reply: str | None) -> int | None:
    """Read the judge's grade, from 0 to 3."""
    match = re.fullmatch(r"\W{0,9}([0-3])\W{0,9}", reply or "")
    return int(match[1]) if match else None


def totals(scores: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Split mAM and mLGM into a part for each item, given its score in each of STEPS.

    Each is its parts' mean. mLGM is not linear, so its tangent stands in, to give it an interval.
    """
    steps = scores[list(STEPS)]
    misses = (1 - steps.mean()).where(steps.mean() < 1)  # a perfect score leaves it undefined
    tangent = (steps - steps.mean()) / misses - np.log(misses)
    return steps @ _WEIGHTS, tangent @ _WEIGHTS


def follows(printed: Mapping[str, float]) -> tuple[bool, bool]:
    """Whether rounding explains the mAM and the mLGM of a row, all in percent to one decimal."""
    lows, highs = (totals((pd.DataFrame([printed]) + error) / 100) for error in (-0.05, 0.05))
    mam, mlgm = (
        bool(100 * low.iloc[0] - 0.05 <= printed[name] <= 100 * high.iloc[0] + 0.05)
        for name, low, high in zip(("mAM", "mLGM"), lows, highs, strict=True)
    )
    return mam, mlgm
