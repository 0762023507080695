"""A seeded sample of VideoChat2-IT with its videos, for full fine-tuning."""

import heapq
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field, NonNegativeFloat, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.core.files import digest_text
from motionlens.core.stages.data import ReadVideoChat2
from motionlens.datasets.annotations import Annotation, typed
from motionlens.datasets.assembly import bad_media
from motionlens.datasets.benchmarks.questions import Text
from motionlens.datasets.copy import Copy
from motionlens.datasets.instructions import Exchange, entries, files_of


class _Entry(Annotation):
    video: Text
    QA: list[Exchange] = Field(min_length=1)
    start: NonNegativeFloat | None = None
    end: NonNegativeFloat | None = None


def sample(stage: ReadVideoChat2, workers: int = 1) -> tuple[list[Example], list[str]]:
    """The examples, and for the tables a sentence on those that were left out."""
    drawn = heapq.nsmallest(
        stage.rows, _rows(stage.dataset), lambda x: digest_text(f"{stage.seed} {x[0]}")
    )
    if len(drawn) < stage.rows:
        raise InputError(f"{stage.dataset}: has {len(drawn):,} rows, and {stage.rows:,} are wanted")
    copy = Copy(stage.videos, stage.frames, stage.decoder)
    examples = [example for name, entry in drawn for example in _examples(name, entry, copy)]
    bad = bad_media(examples, "VideoChat2-IT", stage.leave_out_bad_media, workers)
    kept = [example for example in examples if example.source.locator not in bad]
    note = (
        f"{len(examples) - len(kept)} of VideoChat2-IT's questions left out, for unreadable media"
    )
    return kept, [note] if bad else []


def _rows(folder: Path) -> Iterator[tuple[str, _Entry]]:
    adapter = TypeAdapter(_Entry)
    for _, file in sorted(files_of("videochat2_it", folder).items()):
        task, source = file.parts[-3:-1]
        for number, entry in enumerate(entries(file), start=1):
            yield f"{source}/{task}-{number}", typed(adapter, entry, f"{file}: entry {number}")


def _examples(name: str, entry: _Entry, copy: Copy) -> Iterator[Example]:
    """Each turn of a conversation is asked on its own. Some paths begin with a bucket."""
    path, within = entry.video.rpartition("://")[2].lstrip("/"), name.partition("/")[0].lower()
    source = copy.source_within(within, path, start=entry.start, end=entry.end)
    for turn, exchange in enumerate(entry.QA):
        question = " ".join(filter(None, [exchange.i, exchange.q]))
        yield Example(name, name, source, "instruction", question, exchange.a, key=str(turn))
