"""Adding motion tags to a trace that has only claims (section 3.2 of arXiv 2603.18856)."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from motionlens.datasets.stgr.truth import Truth
from motionlens.motion.traces import Claim, Tag, claims_in, may_name, untagged
from motionlens.motion.tracks import iou
from motionlens.video.clip import sample_evenly

_NEAR = 1.0  # seconds from a keyframe, for a claim to cite it
_CLAIMS = 4  # of an object, if it cites fewer, as in Figure 4. All would not fit in a rollout


class _Citation(NamedTuple):
    name: str  # as the trace has it
    time: float  # of the keyframe
    start: int
    end: int


def tagged(reasoning: str, truth: Truth, write: Callable[[Tag], str] = str) -> str:
    """Insert a tag at the end of each leg of each tracked object that the trace cites.

    Claims are added at the ends of the legs, which a tag rests on, and at a few keyframes between.
    """
    reasoning = untagged(reasoning)
    insertions: dict[int, str] = defaultdict(str)
    for label, cited in _citations(reasoning, truth).items():
        for place, text in _insertions(label, cited, truth, write):
            insertions[place] += text
    for place in sorted(insertions, reverse=True):  # from the end, so that the others stay put
        reasoning = reasoning[:place] + insertions[place] + reasoning[place:]
    return reasoning


def _citations(reasoning: str, truth: Truth) -> dict[str, list[_Citation]]:
    """Group claims by true object. As in the rewards, names rule objects out, and boxes choose."""
    found, tracked = defaultdict(list), truth.tracked
    for claim, start, end in claims_in(reasoning) if tracked else ():
        if (time := truth.keyframe_near(claim.time, _NEAR)) is not None:
            objects = truth.keyframes[time]
            named = (label for label in objects if may_name(claim.name, label))
            overlaps = ((iou(claim.boxes[0], objects[label][0]), label) for label in named)
            overlap, label = max(overlaps, default=(0, ""))
            if overlap and label in tracked:
                found[label].append(_Citation(claim.name, time, start, end))
    return found


def _insertions(
    label: str, cited: list[_Citation], truth: Truth, write: Callable[[Tag], str]
) -> Iterator[tuple[int, str]]:
    track, motion = truth.track(label), truth.motion(label, -inf, inf)
    name, after_all = cited[-1].name, cited[-1].end
    assert motion
    tags = {leg.end: write(Tag(name, leg)) for leg in motion.legs or (motion,)}
    times = [citation.time for citation in cited]
    stops = {motion.start, *tags, *times}
    spread = [list(track)[x] for x in sample_evenly(len(track), _CLAIMS)]
    stops.update([time for time in spread if time not in stops][: max(0, _CLAIMS - len(stops))])
    claims = {time: Claim(name, (track[time],), time) for time in sorted(stops)}

    if times != sorted(set(times)):  # out of order: the tags of two legs would have no place
        if not motion.legs:
            added = [f" {claim}" for time, claim in claims.items() if time not in times]
            yield after_all, "".join([*added, *tags.values()])
        return
    for time, claim in claims.items():
        tag, later = tags.get(time, ""), next((x for x in cited if x.time >= time), None)
        if later is None:
            yield after_all, f" {claim}{tag}"
        elif later.time > time:
            yield later.start, f"{claim}{tag} "
        else:
            yield later.end, tag
