"""How many of the true motion tags a trace gets right (appendix B of arXiv 2603.18856)."""

from collections.abc import Iterator

from motionlens.motion.descriptors import Motion, bins_apart
from motionlens.motion.traces import Tag, Trace, may_name

ATTRIBUTES = ("direction", "speed", "scale")


def paired_tags(said: Trace, true: Trace) -> Iterator[tuple[Motion | None, Motion]]:
    """Each true tag, with the first unused one that may name its object, or None."""
    unused = [step for step in said.steps if isinstance(step, Tag)]
    for step in true.steps:
        if isinstance(step, Tag) and step.motion:
            match = next((tag for tag in unused if may_name(tag.name, step.name)), None)
            if match:
                unused.remove(match)
            yield match and match.motion, step.motion


def matches(said: Motion | None, true: Motion, tolerance: int) -> list[bool]:
    """Whether each of ATTRIBUTES is within so many bins. A missing tag is wrong."""
    return [bins <= tolerance for bins in bins_apart(said, true)] if said else [False] * 3
