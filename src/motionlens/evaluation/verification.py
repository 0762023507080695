"""Which of a trace's motion tags depend on the motion, and not on the looks of a frame."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from motionlens.motion.descriptors import COMPASS, STAT
from motionlens.motion.traces import Tag, Trace, words_of

Finding = Literal["follows the motion", "ignores the motion", "is unsteady", "is not testable"]


class Verified(NamedTuple):
    """A tag's direction, and that of its counterpart on other frames, if there is one."""

    object: str
    direction: str
    frozen: str | None
    reversed: str | None
    finding: Finding


def verify(trace: str, on_frozen: str, on_reversed: str) -> Iterator[Verified]:
    frozen, backwards = _directions(on_frozen), _directions(on_reversed)
    for key, tags in _directions(trace).items():
        stills = [direction for _, direction in frozen[key]]
        others = [direction for _, direction in backwards[key]][::-1]  # its legs come last first
        for leg, (name, direction) in enumerate(tags):
            still = stills[min(leg, len(stills) - 1)] if stills else None
            other = others[leg] if leg < len(others) else None
            yield Verified(name, direction, still, other, _finding(direction, still, other))


def _directions(trace: str) -> dict[frozenset[str], list[tuple[str, str]]]:
    found = defaultdict(list)
    for step in Trace.parse(trace).steps:
        if isinstance(step, Tag) and step.motion:
            found[words_of(step.name)].append((step.name, str(step.motion.direction)))
    return found


def _finding(direction: str, frozen: str | None, backwards: str | None) -> Finding:
    if direction == STAT:  # rest looks the same either way
        return "is not testable"
    if frozen == direction:
        return "ignores the motion"
    turn = backwards in COMPASS and (COMPASS.index(backwards) - COMPASS.index(direction)) % 8
    return "follows the motion" if frozen == STAT and turn in (3, 4, 5) else "is unsteady"
