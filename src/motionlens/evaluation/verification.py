"""Whether an answer, and each motion tag of a trace, depends on the motion and not on the looks.

The question is asked three times: on the clip, on its first frame repeated, and on its reversal.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from motionlens.core.markup import BLOCK, without_thinking
from motionlens.evaluation.reported_motion import OPPOSITES, Reported, reported_motion
from motionlens.motion.descriptors import COMPASS, STAT, Motion
from motionlens.motion.traces import Tag, Trace, steps_in, words_of

Finding = Literal[
    "follows the motion",
    "ignores the motion",
    "moves when frozen",
    "is unsteady",
    "is not testable",
]
Outcome = Literal["passes", "fails", "cannot tell"]

_THE_SAME = "The answer is the same forwards, frozen and reversed."
_UNUSED = " If the question is about motion, the model has not used it."
_ALWAYS_STILL = " It reports no motion, which is right only of a still clip."
_INVENTED = "The model reports motion on frozen frames, in which nothing moves."
_NO_REST = " None of the options lets it say so; add one such as Still."


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str


class Verified(NamedTuple):
    """A tag's direction, and that of its counterpart on other frames, if there is one."""

    object: str
    direction: str
    frozen: str | None
    reversed: str | None
    finding: Finding


def judge(question: str, replies: Sequence[str], cut: Sequence[bool] = ()) -> Verdict:
    """Judge the replies on the clip, on frozen frames and on reversed ones, in that order.

    They pass only if all three were understood, and fit one motion. A reply that was `cut` can
    fail by what it has said, and cannot pass.
    """
    answers = list(map(_spoken, replies))
    forwards, frozen, backwards = (reported_motion(question, answer) for answer in answers)
    is_same = are_the_same(answers) and not (any(cut) and not answers[0])
    frozen_tags = [step.motion for step in steps_in(replies[1]) if isinstance(step, Tag)]
    if frozen.moves or any(map(_is_moving, frozen_tags)):
        same = f" {_THE_SAME}" if is_same and frozen.moves else ""
        return Verdict("fails", _INVENTED + _NO_REST * (not frozen.could_rest) + same)
    claims = list(verify(*replies))
    if any(x.finding == "is unsteady" and x.frozen and x.reversed for x in claims):
        return Verdict("fails", "A motion tag does not turn round on reversed frames.")
    if is_same:
        advice = _ALWAYS_STILL if forwards.moves is False else _UNUSED
        return Verdict("cannot tell", _THE_SAME + advice)
    if any(cut):
        return Verdict("cannot tell", "A reply was cut off.")
    verdict = _compare(forwards, frozen, backwards)
    is_unread = None in frozen_tags or any(x.finding == "is unsteady" for x in claims)
    if verdict.outcome == "passes" and is_unread:
        return Verdict("cannot tell", "A motion tag has no counterpart that could be read.")
    return verdict


def are_the_same(answers: Sequence[str]) -> bool:
    return len({tuple(re.findall(r"\w+", answer.casefold())) for answer in answers}) == 1


def _spoken(reply: str) -> str:
    """Return a reply's answer, without its thinking."""
    text = without_thinking(reply)
    return " ".join("".join(groups) for groups in BLOCK.findall(text)).strip() or text.strip()


def _is_moving(motion: Motion | None) -> bool:
    return motion is not None and motion != Motion(STAT, "stationary", "stable")


def _compare(forwards: Reported, frozen: Reported, backwards: Reported) -> Verdict:
    """Judge what was said of the clip and its reversal, given that no motion was invented."""
    if {forwards.moves, backwards.moves} == {True, False}:
        return Verdict("fails", "The model reports motion in only one of a clip and its reversal.")
    turned = {OPPOSITES[way] for way in forwards.ways}
    is_one_way = bool(turned) and turned.isdisjoint(forwards.ways)
    if is_one_way and backwards.ways & forwards.ways and turned.isdisjoint(backwards.ways):
        return Verdict("fails", "The direction does not turn round on reversed frames.")
    if frozen.moves is False or frozen.denied:
        if is_one_way and backwards.ways == turned and frozen.moves is False:
            return Verdict("passes", "The motion stops when frozen, and turns round when reversed.")
        if is_one_way and backwards.denied == frozen.denied == forwards.ways:
            return Verdict("passes", "That motion is denied on frozen and on reversed frames.")
        if forwards.denied and backwards.ways == frozen.denied == forwards.denied:
            return Verdict("passes", "That motion is reported on reversed frames alone.")
        if forwards.is_reversible and backwards.is_reversible:
            return Verdict("passes", "Motion is reported forwards and reversed, and not frozen.")
    return Verdict(
        "cannot tell",
        "The answers differ, but do not plainly say that a motion stops and turns round. Read "
        'them, or ask "Does it move left, right, up or down, or is it still?"',
    )


def verify(trace: str, on_frozen: str, on_reversed: str) -> Iterator[Verified]:
    frozen, backwards = _directions(on_frozen), _directions(on_reversed)
    for key, tags in _directions(trace).items():
        stills = [direction for _, direction in frozen[key]]
        others = [direction for _, direction in backwards[key]][::-1]  # its legs come last first
        for leg, (name, direction) in enumerate(tags):
            still = stills[min(leg, len(stills) - 1)] if stills else None
            if still == STAT:  # any other of its tags may yet move
                still = next((x for x in stills if x != STAT), STAT)
            other = others[leg] if leg < len(others) else None
            yield Verified(name, direction, still, other, _finding(direction, still, other))


def _directions(trace: str) -> dict[frozenset[str], list[tuple[str, str]]]:
    found = defaultdict(list)
    for step in Trace.parse(trace).steps:
        if isinstance(step, Tag) and step.motion:
            found[words_of(step.name)].append((step.name, str(step.motion.direction)))
    return found


def _finding(direction: str, frozen: str | None, backwards: str | None) -> Finding:
    if frozen in COMPASS:
        return "ignores the motion" if frozen == direction else "moves when frozen"
    if direction == STAT:  # rest looks the same either way
        return "is unsteady" if backwards in COMPASS else "is not testable"
    turn = backwards in COMPASS and (COMPASS.index(backwards) - COMPASS.index(direction)) % 8
    return "follows the motion" if frozen == STAT and turn in (3, 4, 5) else "is unsteady"
