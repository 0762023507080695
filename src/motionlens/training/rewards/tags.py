"""The rewards of the motion tags: that they are right (Eq. 6), and come from the video (Eq. 7)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from math import inf
from statistics import fmean
from typing import NamedTuple

from motionlens.motion.descriptors import SPEEDS, STAT, Motion, bins_apart
from motionlens.motion.traces import Claim, Tag, Trace, may_name, words_of
from motionlens.motion.tracks import iou
from motionlens.training.rewards.truth import Truth

_GATE = 2.0  # seconds from a keyframe
_LEAST_IOU = 0.3  # with the true box, for a claim to be of that object

Sighting = tuple[str, float]  # a true object's name, and a keyframe's time


class Statement(NamedTuple):
    """A tag, beside the true motion over the window that it closes."""

    about: Hashable  # the true object, or the tag's own name if it matches none
    said: Motion | None  # None if the tag is malformed, or an object was followed and not tagged
    true: Motion | None
    is_cited: bool  # whether it rests on two claims whose boxes are right


def statements(trace: Trace, truth: Truth) -> set[Statement]:
    found, motion = set(), cache(truth.motion)
    for name, tag, sightings in _windows(trace, truth):
        if sightings is None:  # a bare tag speaks of the whole track
            names = {
                x for objects in truth.keyframes.values() for x in objects if may_name(name, x)
            }
            exact = {x for x in names if words_of(x) == words_of(name)}
            label, *others = exact or names or [None]
            true = motion(label, -inf, inf) if label and not others else None
        else:
            label = max(
                counts := Counter(x for x, _ in sorted(sightings)),
                key=counts.__getitem__,
                default=None,
            )
            times = [time for x, time in sightings if x == label]
            true = motion(label, min(times), max(times)) if label else None
        if tag or true:
            about = label if true else words_of(name)
            found.add(Statement(about, tag and tag.motion, true, sightings is not None))
    return found


def _windows(trace: Trace, truth: Truth) -> Iterator[tuple[str, Tag | None, set[Sighting] | None]]:
    """Each tag with what its object's claims got right since its last tag, or None for no claims.

    A window begins where the last one ended. An object that is never tagged comes last.
    """
    claims: dict[frozenset[str], list[Claim]] = defaultdict(list)
    closed: dict[frozenset[str], tuple[Claim, set[Sighting]]] = {}
    for step in trace.steps:
        name = words_of(step.name)
        if isinstance(step, Claim):
            claims[name].append(step)
            continue
        if new := claims.pop(name, []):
            carried = [closed[name][0]] if name in closed and len(new) == 1 else []
            closed[name] = new[-1], _sightings([*carried, *new], truth)
        yield step.name, step, closed[name][1] if name in closed else None
    for name in claims.keys() - closed.keys():
        yield claims[name][0].name, None, _sightings(claims[name], truth)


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


def grounding(found: set[Statement], frozen: Trace) -> float:
    """Only a right tag is paid, and only as far as it comes to rest when the frames do."""
    still = {x for x in frozen.steps if isinstance(x, Tag) and x.motion}

    def score(statement: Statement) -> float:
        about, said, true, _ = statement
        if not said or said != true:
            return 0.0
        if said == Motion(STAT, "stationary", "stable"):  # freezing cannot change it (appendix E)
            return 1.0
        later = [x.motion for x in still if x.motion and may_name(x.name, str(about))]
        return fmean(_rest(said, each) for each in later) if later else 0.0

    return _over_objects(found, score)


def _rest(said: Motion, frozen: Motion) -> float:
    slower = SPEEDS.index(frozen.speed) < max(1, SPEEDS.index(said.speed))
    steadier = frozen.scale == "stable" != said.scale
    return 0.5 * (frozen.direction == STAT) + 0.3 * slower + 0.2 * steadier


def _over_objects(found: set[Statement], score: Callable[[Statement], float]) -> float:
    """Objects weigh alike, so that many right tags on one hide no wrong one on another."""
    by_object = defaultdict(list)
    for statement in found:
        by_object[statement.about].append(score(statement))
    return fmean(map(fmean, by_object.values())) if by_object else 0.0
