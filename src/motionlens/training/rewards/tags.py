"""The rewards of the motion tags: that they are right (Eq. 6), and come from the video (Eq. 7)."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from math import inf
from statistics import fmean, mode
from typing import NamedTuple

from motionlens.datasets.stgr.truth import Truth
from motionlens.motion.descriptors import SPEEDS, STAT, Motion, bins_apart
from motionlens.motion.traces import Claim, Tag, Trace, may_name, words_of
from motionlens.motion.tracks import iou

_GATE = 2.0  # seconds from a keyframe
_LEAST_IOU = 0.3  # with the true box, for a claim to be of that object
_STILL = Motion(STAT, "stationary", "stable")

Sighting = tuple[str, float]  # a true object's name, and a keyframe's time


class Statement(NamedTuple):
    """A tag, beside the true motion over the window that it closes."""

    about: Hashable  # the true object, or the tag's name if it matches none
    said: Motion | None  # None if the tag is malformed, or an object was followed and not tagged
    true: Motion | None
    is_cited: bool  # whether it rests on two claims whose boxes are right


def statements(trace: Trace, truth: Truth) -> set[Statement]:
    found, motion, tracked = set(), cache(truth.motion), truth.tracked
    for name, tag, sightings in _windows(trace, truth):
        if sightings is None:  # a bare tag speaks of the whole track
            label, span = _named(name, tracked), [-inf, inf]
        else:
            label = mode(x for x, _ in sorted(sightings)) if sightings else None
            span = [time for x, time in sightings if x == label]
        true = motion(label, min(span), max(span)) if label else None
        if tag or true:
            about = label if true else words_of(name)
            found.add(Statement(about, tag and tag.motion, true, sightings is not None))
    # Or it would pay best to talk of whatever stands still.
    asked = {name for name in tracked if words_of(name) <= words_of(truth.question)}
    return found | {Statement(x, None, None, False) for x in asked - {y.about for y in found}}


def _named(name: str, labels: Sequence[str]) -> str | None:
    """Find the one label that a name can mean, with no box to choose by."""
    possible = [label for label in labels if may_name(name, label)]
    best = [label for label in possible if words_of(label) == words_of(name)] or possible
    return best[0] if len(best) == 1 else None


def _windows(trace: Trace, truth: Truth) -> Iterator[tuple[str, Tag | None, set[Sighting] | None]]:
    """Yield each tag with its object's right sightings since its last tag, or None for no claims.

    A lone claim carries on from the last window's end. Claims that no tag closes come last.
    """
    claims: dict[frozenset[str], list[Claim]] = defaultdict(list)
    closed: dict[frozenset[str], tuple[Claim, set[Sighting]]] = {}
    latest = ""
    for step in trace.steps:
        name = words_of(step.name)
        if isinstance(step, Claim):
            claims[name].append(step)
            latest = step.name
            continue
        if name not in claims and name not in closed and may_name(step.name, latest):
            name = words_of(latest)
        if new := claims.pop(name, []):
            carried = [closed[name][0]] if name in closed and len(new) == 1 else []
            closed[name] = new[-1], _sightings([*carried, *new], truth)
        yield step.name, step, closed[name][1] if name in closed else None
    for left in claims.values():
        yield left[0].name, None, _sightings(left, truth)


def _sightings(claims: Sequence[Claim], truth: Truth) -> set[Sighting]:
    sightings = set()
    for claim in claims:
        if (time := truth.keyframe_near(claim.time, _GATE)) is not None:
            overlaps = [
                (iou(claim.boxes[0], boxes[0]), label)
                for label, boxes in truth.keyframes[time].items()
                if may_name(claim.name, label)
            ]
            if overlaps and max(overlaps)[0] >= _LEAST_IOU:
                sightings.add((max(overlaps)[1], time))
    return sightings


def trajectory(found: set[Statement]) -> float:
    def score(statement: Statement) -> float:
        _, said, true, is_cited = statement
        if not (said and true and is_cited):
            return 0.0
        direction, speed, scale = (max(0, 1 - bins / 2) for bins in bins_apart(said, true))
        return 0.4 * direction + 0.3 * speed + 0.3 * scale

    return _over_objects(found, score)


def any_change(trace: Trace, frozen: Trace) -> float:
    """Reward each tagged object, as far as its tag differs on frozen frames (Eq. 7).

    An object that has no tag there is paid in full. Whether a tag is right does not count. The
    equation's three parts have the weights that the authors' code gives them.
    """
    later = _last_tags(frozen)

    def score(name: frozenset[str], said: Motion) -> float:
        if name not in later:
            return 1.0
        direction, speed, scale = map(bool, bins_apart(said, later[name]))
        return 0.5 * direction + 0.3 * speed + 0.2 * scale

    scores = [score(name, said) for name, said in _last_tags(trace).items()]
    return fmean(scores) if scores else 0.0


def _last_tags(trace: Trace) -> dict[frozenset[str], Motion]:
    return {words_of(x.name): x.motion for x in trace.steps if isinstance(x, Tag) and x.motion}


def grounding(found: set[Statement], frozen: Trace, truth: Truth) -> float:
    """Reward each right tag, as far as it comes to rest when the frames are frozen (ours)."""
    later, tracked = defaultdict(set), truth.tracked
    for step in frozen.steps:
        if isinstance(step, Tag) and step.motion:
            later[_named(step.name, tracked)].add(step.motion)

    def score(statement: Statement) -> float:
        about, said, true, _ = statement
        if not said or said != true:
            return 0.0
        if said == _STILL == truth.motion(str(about), -inf, inf):
            return 1.0  # freezing cannot change it (appendix E)
        rests = [_rest(said, each) for each in later[str(about)]]
        return fmean(rests) if rests else 0.0

    return _over_objects(found, score)


def _rest(said: Motion, frozen: Motion) -> float:
    steadier = frozen.scale == "stable" != said.scale
    if said.direction == STAT and said != _STILL:  # its scale is all that moves
        return float(steadier and frozen.direction == STAT)
    slower = SPEEDS.index(frozen.speed) < max(1, SPEEDS.index(said.speed))
    return 0.5 * (frozen.direction == STAT) + 0.3 * slower + 0.2 * steadier


def _over_objects(found: set[Statement], score: Callable[[Statement], float]) -> float:
    """Average by object, so that many right tags on one hide no wrong one on another."""
    by_object = defaultdict(list)
    for statement in found:
        by_object[statement.about].append(score(statement))
    return fmean(map(fmean, by_object.values())) if by_object else 0.0
