"""A seeded sample of VideoChat2-IT with its videos, for full fine-tuning."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, NonNegativeFloat, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.core.example import ClipSource, Example
from motionlens.core.files import digest_text
from motionlens.core.stages.data import ReadVideoChat2
from motionlens.datasets.annotations import Annotation, typed
from motionlens.datasets.assembly import bad_media
from motionlens.datasets.copy import Copy, the_one
from motionlens.datasets.instructions import Exchange, entries, files_of


class _Entry(Annotation):
    video: str  # some are empty
    QA: list[Exchange] = Field(min_length=1)
    start: NonNegativeFloat | None = None
    end: NonNegativeFloat | None = None


class _Row(NamedTuple):
    name: str
    source: str
    entry: _Entry


class _Videos:
    """The annotations name their authors' buckets and formats. Public copies keep only the stem."""

    def __init__(self, copy: Copy) -> None:
        self._folder, self._by_stem = copy.folder, defaultdict[str, list[Path]](list)
        for path in copy.paths:
            self._by_stem[_stem(path)].append(path.relative_to(copy.folder))

    def find(self, source: str, video: str) -> Path | None:
        """Of those in the source's folder, the one whose path has the most in common with it."""
        wanted, by_likeness = set(Path(video.lower()).parts), defaultdict(list)
        for path in self._by_stem.get(_stem(Path(video)), ()):
            if source.lower() in (parts := Path(str(path).lower()).parts):
                likeness = len(wanted.intersection(parts)), path.stem == Path(video).stem
                by_likeness[likeness].append(self._folder / path)
        return the_one(by_likeness[max(by_likeness)]) if by_likeness else None


def _stem(path: Path) -> str:
    """Without the seconds that Kinetics adds to an id. YouTube's ids differ by their case."""
    return re.sub(r"_\d{6}_\d{6}$", "", path.stem)


def sample(stage: ReadVideoChat2, workers: int = 1) -> tuple[list[Example], list[str]]:
    """The examples, and for the tables a sentence on each kind that was left out."""
    videos, notes = _Videos(Copy(stage.videos, stage.frames)), []
    rows = _rows(stage.dataset)
    if stage.leave_out_bad_media:  # so that a source that is gone does not shrink the sample
        rows = (row for row in rows if videos.find(row.source, row.entry.video))
        notes.append("VideoChat2-IT's rows are drawn from those whose video is at hand")
    drawn = heapq.nsmallest(stage.rows, rows, lambda row: digest_text(f"{stage.seed} {row.name}"))
    if len(drawn) < stage.rows:
        usable = f"{len(drawn):,} rows{' with a video' * stage.leave_out_bad_media}"
        raise InputError(f"{stage.dataset}: has {usable}, and {stage.rows:,} are wanted")
    examples = [example for row in drawn for example in _examples(row, videos, stage)]
    bad = bad_media(examples, "VideoChat2-IT", stage.leave_out_bad_media, workers)
    kept = [example for example in examples if example.source.locator not in bad]
    if lost := len(examples) - len(kept):
        notes.append(f"{lost} of VideoChat2-IT's questions left out, for unreadable media")
    return kept, notes


def _rows(folder: Path) -> Iterator[_Row]:
    adapter = TypeAdapter(_Entry)
    for _, file in sorted(files_of("videochat2_it", folder).items()):
        task, source = file.parts[-3:-1]
        for number, entry in enumerate(entries(file), start=1):
            name = f"{source}/{task}-{number}"
            yield _Row(name, source, typed(adapter, entry, f"{file}: entry {number}"))


def _examples(row: _Row, videos: _Videos, stage: ReadVideoChat2) -> Iterator[Example]:
    """Each turn of a conversation is asked on its own."""
    name, source, entry = row
    missing = stage.videos / source / (Path(entry.video).name or f"(unnamed in {name})")
    file = videos.find(source, entry.video) or missing  # which the check of media then lists
    clip = ClipSource.of_video(
        file, stage.frames, decoder=stage.decoder, start=entry.start, end=entry.end
    )
    for turn, exchange in enumerate(entry.QA):
        question = " ".join(filter(None, [exchange.i, exchange.q]))
        yield Example(name, name, clip, "instruction", question, exchange.a, key=str(turn))
