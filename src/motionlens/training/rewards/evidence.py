"""The rewards for when and where the reasoning says that things are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import exp
from statistics import fmean

from motionlens.core.example import Box
from motionlens.datasets.stgr.truth import Truth
from motionlens.motion.traces import Claim, Trace, may_name, times_in, words_of
from motionlens.motion.tracks import iou

_GATE = 1.0  # seconds from a keyframe, either way


def temporal_point(trace: Trace, keyframes: Sequence[float], progress: float) -> float:
    sigma = max(1.0, 4 * (1 - progress))  # seconds: lenient while the model is still bad

    def closeness(time: float) -> float:
        return exp(-min((time - keyframe) ** 2 for keyframe in keyframes) / (2 * sigma**2))

    return _over_times(trace, closeness)


def temporal_segment(trace: Trace, span: tuple[float, float]) -> float:
    return _over_times(trace, lambda time: span[0] <= time <= span[1])


def _over_times(trace: Trace, score: Callable[[float], float]) -> float:
    """Average the stated times' scores by second, so that repeating a good one hides no bad one."""
    by_second = defaultdict(list)
    for time in set(times_in(trace.think or "")):
        by_second[round(time)].append(score(time))
    return fmean(map(fmean, by_second.values())) if by_second else 0.0


def in_a_video(trace: Trace, truth: Truth) -> float:
    """Average the stated boxes' IoU. A true box is matched once, and further guesses score 0."""
    stated = {
        (claim.time, words_of(claim.name), box): claim.name
        for claim in _claims(trace)
        for box in claim.boxes
    }
    pairs = []
    for guess, ((time, _, box), name) in enumerate(stated.items()):
        if (keyframe := truth.keyframe_near(time, _GATE)) is not None:
            pairs += [
                (iou(box, true), guess, (keyframe, label, number))
                for label, boxes in truth.keyframes[keyframe].items()
                if may_name(name, label)
                for number, true in enumerate(boxes)
            ]
    total, guesses, found = 0.0, set(), set()
    for overlap, guess, true_box in sorted(pairs, reverse=True):
        if guess not in guesses and true_box not in found:
            total += overlap
            guesses.add(guess)
            found.add(true_box)
    # Of a name with several boxes, those that go unstated score 0 too.
    named = {(keyframe, label) for keyframe, label, _ in found}
    missed = sum(len(truth.keyframes[keyframe][label]) for keyframe, label in named) - len(found)
    return total / (len(stated) + missed) if stated else 0.0


def in_an_image(trace: Trace, name: str, truth: Box) -> float:
    """Score the boxes of the answer's object. Others are unknown, and neither earn nor cost."""
    boxes = {box for claim in _claims(trace) if may_name(claim.name, name) for box in claim.boxes}
    return max(iou(box, truth) for box in boxes) / len(boxes) if boxes else 0.0


def _claims(trace: Trace) -> list[Claim]:
    return [step for step in trace.steps if isinstance(step, Claim)] if trace.is_whole else []
