"""Reading a judge's replies, and estimating shares from a sample's counts."""

import re
from collections import Counter

from scipy import stats

from motionlens.evaluation.statistics import Estimate

Judgement = bool | None  # directional, not directional, or unparsed

# The word must stand alone: "No one moves left, but..." is no judgement.
_YES_OR_NO = re.compile(r"[\W_]*(?:answer[\W_]+)?(yes|no)[ *_\"'`]*(?:$|[\r\n.,:;!)—–]|-\s)")  # noqa: RUF001


def parse_judgement(reply: str | None) -> Judgement:
    """Read a reply that opens with yes or no, and does not hold the other word too."""
    text = (reply or "").lower()
    if not (found := _YES_OR_NO.match(text)) or {"yes", "no"} <= set(re.findall(r"[a-z]+", text)):
        return None
    return found[1] == "yes"


def share(yes: int, size: int, unparsed: int = 0) -> Estimate:
    """Estimate a share. Its 95% Clopper-Pearson interval takes the unparsed as no, then as yes."""
    low = stats.binomtest(yes, size).proportion_ci().low
    high = stats.binomtest(yes + unparsed, size).proportion_ci().high
    return Estimate(yes / size, float(low), float(high))


def directional_pairs(judgements: Counter[Judgement], matched: int) -> Estimate:
    """Estimate the directional matches from a random sample. Judged pairs leave no doubt."""
    if not matched:
        return Estimate(0, 0, 0)
    value, low, high = share(judgements[True], judgements.total(), judgements[None])
    least, most = judgements[True], matched - judgements[False]
    return Estimate(value * matched, max(least, low * matched), min(most, high * matched))
