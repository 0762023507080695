"""How many of the true motion tags a trace gets right (appendix B of arXiv 2603.18856)."""

from collections.abc import Iterator

from motionlens.motion.descriptors import Motion, bins_apart
from motionlens.motion.traces import Tag, Trace, may_name, words_of

ATTRIBUTES = ("direction", "speed", "scale")


def paired_tags(said: Trace, true: Trace) -> Iterator[tuple[Motion | None, Motion]]:
    """Pair each true tag with its object's first unused one, or None. Equal names pair first."""
    unused = [step for step in said.steps if isinstance(step, Tag)]
    truths = [(x.name, x.motion) for x in true.steps if isinstance(x, Tag) and x.motion]
    paired: dict[int, Motion | None] = {}
    for fits in _is_named_alike, may_name:
        for number, (name, _) in enumerate(truths):
            candidates = (x for x in unused if fits(x.name, name))
            if number not in paired and (tag := next(candidates, None)):
                unused.remove(tag)
                paired[number] = tag.motion
    return ((paired.get(number), motion) for number, (_, motion) in enumerate(truths))


def _is_named_alike(said: str, true: str) -> bool:
    return words_of(said) == words_of(true)


def matches(said: Motion | None, true: Motion, tolerance: int) -> list[bool]:
    """Whether each of ATTRIBUTES is within so many bins. A missing tag is wrong."""
    return [bins <= tolerance for bins in bins_apart(said, true)] if said else [False] * 3
