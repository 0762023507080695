"""Adding motion tags to a trace that has only claims (section 3.2 of arXiv 2603.18856)."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import inf

from motionlens.datasets.stgr.truth import Truth
from motionlens.motion.traces import Claim, Tag, claims_in, words_of

_NEAR = 1.0  # seconds from a keyframe, for a claim to cite it


def tagged(reasoning: str, truth: Truth, write: Callable[[Tag], str] = str) -> str:
    """An object's other sightings join those that the trace cites, and a tag ends each leg.

    So a trace shows all that its tags rest on. One that the trace never mentions gets none.
    """
    insertions: dict[int, str] = defaultdict(str)
    for name, cited in _citations(reasoning, truth).items():
        for place, text in _insertions(name, cited, truth, write):
            insertions[place] += text
    pieces, start = [], 0
    for place in sorted(insertions):
        pieces += [reasoning[start:place], insertions[place]]
        start = place
    return "".join([*pieces, reasoning[start:]])


Citation = tuple[float, int, int]  # a keyframe's time, and where the claim starts and ends


def _citations(reasoning: str, truth: Truth) -> dict[str, list[Citation]]:
    tracks = {words_of(name): (name, truth.track(name)) for name in truth.tracked}
    found = defaultdict(list)
    for claim, start, end in claims_in(reasoning):
        name, track = tracks.get(words_of(claim.name), ("", {}))
        if (time := truth.keyframe_near(claim.time, _NEAR) if track else None) in track:
            found[name].append((time, start, end))
    return found


def _insertions(
    name: str, cited: list[Citation], truth: Truth, write: Callable[[Tag], str]
) -> Iterator[tuple[int, str]]:
    track, motion = truth.track(name), truth.motion(name, -inf, inf)
    assert motion
    tags = {leg.end: write(Tag(name, leg)) for leg in motion.legs or (motion,)}
    times, after_all = [time for time, *_ in cited], cited[-1][2]
    if times != sorted(set(times)):  # out of order: the tags of two legs would have no place
        if not motion.legs:
            missing = [f" {Claim(name, (box,), t)}" for t, box in track.items() if t not in times]
            yield after_all, "".join([*missing, *tags.values()])
        return
    for time, box in track.items():
        tag, later = tags.get(time, ""), next((x for x in cited if x[0] >= time), None)
        if later is None:
            yield after_all, f" {Claim(name, (box,), time)}{tag}"
        elif later[0] > time:
            yield later[1], f"{Claim(name, (box,), time)}{tag} "
        else:
            yield later[2], tag
