"""From checked rows of STGR to the Examples of a mix, or of the test."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.core.files import digest_text
from motionlens.core.stages.motion_o import MixStgr
from motionlens.datasets.stgr.prompts import traced
from motionlens.datasets.stgr.reading import source_of
from motionlens.datasets.stgr.rows import Row, footage_of
from motionlens.datasets.stgr.tagging import tagged
from motionlens.datasets.stgr.truth import Truth
from motionlens.motion.numeric import in_numbers
from motionlens.motion.traces import Tag

_WRITERS: dict[str, Callable[[Tag], str]] = {
    "discrete": str,
    "numeric": in_numbers,
    "none": lambda _: "",
}


def is_held_out(row: Row, share: float, seed: int) -> bool:
    """By its video's name, so that no task and no stage of training has a test's video."""
    return int(digest_text(f"{seed} {footage_of(row['file'])}")[:8], 16) < share * 16**8


def mixed(rows: Sequence[Row], stage: MixStgr) -> tuple[list[Example], list[str]]:
    """A seeded sample of each task, and for the tables a sentence on the rows that got no tag."""
    is_test, chosen = stage.use == "test", list[Row]()
    own = [x for x in _shuffled(rows, stage.seed) if is_held_out(x, *stage.split) == is_test]
    for task, count in stage.mix.counts.items():
        found = (row for row in own if row["task"] == task)
        chosen += islice(filter(_gets_a_tag, found) if is_test else found, count)
    if len({footage_of(row["file"]) for row in chosen}) < (2 if is_test else 1):
        cure = f"{'raise' if is_test else 'lower'} motion_o.stgr.held_out"
        raise InputError(f"{stage.rows}: has too few videos for {stage.name}; {cure}")

    examples = [_example(row, stage) for row in _shuffled(chosen, stage.seed, 1)]
    if is_test:  # its intervals cluster by video
        return [replace(x, scene=footage_of(x.source.file)) for x in examples], []
    tracked = [x for x in chosen if stage.use == "sft" and Truth.of_keyframes(x).tracked]
    untagged = len(tracked) - sum(map(_gets_a_tag, tracked))
    note = f"{untagged} row(s) have a track, but no claims that a tag can follow"
    return examples, [note] if untagged else []


def _shuffled(rows: Sequence[Row], *seed: int) -> list[Row]:
    """By their ids, so that every variant of the data has the same rows in the same order."""
    return sorted(rows, key=lambda row: digest_text(f"{seed} {row['id']}"))


def _gets_a_tag(row: Row) -> bool:
    return "<motion" in tagged(row["reasoning_process"], Truth.of_keyframes(row))


def _example(row: Row, stage: MixStgr) -> Example:
    write = str if stage.use == "test" else _WRITERS[stage.tags or "none"]
    reasoning = tagged(row["reasoning_process"], Truth.of_keyframes(row), write)
    gap = row["duration"] / (stage.frames - 1)
    record = row | {"reasoning_process": reasoning, "tags": stage.tags, "frame_gap": gap}
    return traced(
        record, source_of(row, stage.frames, stage.pixels, decoder=stage.decoder), stage.tags
    )
