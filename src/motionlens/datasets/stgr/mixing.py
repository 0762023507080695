"""From checked rows of STGR to the Examples of a mix, or of the test."""

from collections.abc import Sequence
from dataclasses import replace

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


def is_held_out(row: Row, share: float, seed: int) -> bool:
    """By its video's name, so that no task and no stage of training has a test's video."""
    return int(digest_text(f"{seed} {footage_of(row['file'])}")[:8], 16) < share * 16**8


def mixed(rows: Sequence[Row], stage: MixStgr) -> list[Example]:
    """A seeded sample of each task, shuffled anew for each epoch."""
    is_test, chosen = stage.use == "test", []
    own = [x for x in _shuffled(rows, stage.seed) if is_held_out(x, *stage.split) == is_test]
    for task, count in stage.mix.counts.items():
        found = (_with_tags(row, stage) for row in own if row["task"] == task)
        chosen += [x for x in found if not is_test or "<motion" in x["reasoning_process"]][:count]
    if len({footage_of(row["file"]) for row in chosen}) < (2 if is_test else 1):
        cure = f"{'raise' if is_test else 'lower'} motion_o.stgr.held_out"
        raise InputError(f"{stage.rows}: has too few videos for {stage.name}; {cure}")

    def example(row: Row) -> Example:
        source = source_of(row, stage.frames, stage.pixels, decoder=stage.decoder)
        return traced(row, source, stage.tags)

    if is_test:  # its intervals cluster by video
        return [replace(example(row), scene=footage_of(row["file"])) for row in chosen]
    return [
        example(x) for epoch in range(stage.epochs) for x in _shuffled(chosen, stage.seed, epoch)
    ]


def _shuffled(rows: Sequence[Row], *seed: int) -> list[Row]:
    """By their ids, so that every variant of the data has the same rows in the same order."""
    return sorted(rows, key=lambda row: digest_text(f"{seed} {row['id']}"))


def _with_tags(row: Row, stage: MixStgr) -> Row:
    write = in_numbers if stage.tags == "numeric" else str
    reasoning = tagged(row["reasoning_process"], Truth.of(row | {"answer": ""}), write)
    return row | {"reasoning_process": reasoning, "tags": stage.tags}
