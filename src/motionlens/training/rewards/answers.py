"""The rewards of the answer block."""

import re
from functools import cache
from statistics import fmean
from typing import Any

from motionlens.core.example import Box
from motionlens.evaluation.headings import parse_heading
from motionlens.motion.traces import Trace, boxes_in, span_in
from motionlens.motion.tracks import iou, temporal_iou
from motionlens.training.rewards.truth import Task, Truth

_LONGEST = 10_000  # characters that are compared with the truth; a completion has a third of them
_OPPOSITES = (
    *(("left", "right"), ("up", "down"), ("top", "bottom"), ("east", "west"), ("north", "south")),
    *(("forward", "backward"), ("toward", "away"), ("clockwise", "anticlockwise")),
)
_SPELLINGS = (
    (r"\b(?:counter|anti)[ -]?clockwise", "anticlockwise"),
    (r"\b(left|right|up|down|east|west|north|south)wards?\b", r"\1"),
    (r"wards\b", "ward"),
)


def letter(trace: Trace, truth: Truth) -> float:
    said, right = trace.answer or "", truth.letter
    if truth.task == Task.TEMPORAL_MCQ:
        said = said.partition("Correct Option:")[2].strip().partition("\n")[0]
    return float(said.strip() in (right, f"{right}.", f"({right})", f"[{right}]"))


def wording(trace: Trace, truth: str) -> float:
    """ROUGE, but for what it gets wrong: one word has no bigram, and "left" is nearly "right"."""
    said = (trace.answer or "").strip()
    if len(said) > max(_LONGEST, len(truth)):
        return 0.0
    if said.casefold() == truth.casefold() or [] != _words(said) == _words(truth):
        return 1.0
    if _contradicts(said, truth):
        return 0.0
    return fmean(score.fmeasure for score in _rouge().score(truth, said).values())


def span(trace: Trace, truth: tuple[float, float]) -> float:
    said = span_in(trace.answer or "")
    return temporal_iou(said, truth) if said else 0.0


def box(trace: Trace, truth: Box) -> float:
    return iou(next(iter(boxes_in(trace.answer or "")), None), truth)


def _words(text: str) -> list[str]:
    text = text.casefold()
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return re.findall(r"\w+", text)


def _contradicts(said: str, truth: str) -> bool:
    ours, theirs = set(_words(said)), set(_words(truth))
    for pair in map(set, _OPPOSITES):
        if pair & theirs and (pair - theirs) & ours:
            return True
    headings = {parse_heading(said), parse_heading(truth)}  # "left to right" has both words
    return None not in headings and len(headings) > 1


@cache
def _rouge() -> Any:
    from rouge_score.rouge_scorer import RougeScorer  # with NLTK, it takes a second to import

    return RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)
