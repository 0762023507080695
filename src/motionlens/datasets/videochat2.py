"""A seeded sample of VideoChat2-IT with its videos, for full fine-tuning."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, NonNegativeFloat, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.core.files import digest_text
from motionlens.datasets.annotations import Annotation
from motionlens.datasets.assembly import bad_media
from motionlens.datasets.folder import DatasetFolder, the_one
from motionlens.datasets.instructions import Exchange, entries, files_of

_KINETICS = re.compile(r"\bk(?:inetics)?[-_]?([467]00)", re.IGNORECASE)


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
    """An index of videos by name, since public copies lack the annotated buckets and formats."""

    def __init__(self, dataset: DatasetFolder) -> None:
        self._folder, self._by_name = dataset.folder, defaultdict[str, list[Path]](list)
        for path in dataset.paths:
            self._by_name[_split_name(path)[0]].append(path.relative_to(dataset.folder))

    def find(self, source: str, video: str) -> Path | None:
        """Find the video in the source's folder whose path is most like the annotated one."""
        wanted, by_likeness = set(Path(video.lower()).parts), defaultdict(list)
        name, seconds = _split_name(Path(video))
        for path in self._by_name.get(name, ()):
            parts = Path(str(path).lower()).parts
            if source.lower() in parts and not _is_another_segment(Path(video), path):
                likeness = len(wanted.intersection(parts)), seconds == _split_name(path)[1]
                by_likeness[likeness].append(self._folder / path)
        best = by_likeness[max(by_likeness)] if by_likeness else []
        return the_one(best) if len(set(map(_split_name, best))) == 1 else None


def _is_another_segment(*paths: Path) -> bool:
    """Whether these are different cuts of one video, as Kinetics-400, 600 and 700 have."""
    seconds = {_split_name(path)[1] for path in paths}
    if "" not in seconds:
        return len(seconds) > 1
    return len({x[1] for path in paths if (x := _KINETICS.search(str(path.parent)))}) > 1


def _split_name(path: Path) -> tuple[str, str]:
    """Split a video's name from any seconds that Kinetics adds. Case matters in YouTube's ids."""
    stem = path.name if path.suffix[1:].isdigit() else path.stem  # a name may end in 09.250
    if re.fullmatch(r"split_\d+", stem):  # EgoQA and YouCook2 have these in each video's folder
        return str(Path(path.parent.name, stem)), ""
    name = re.sub(r"_\d{6}_\d{6}$", "", stem)
    return name, stem.removeprefix(name)


def sample(
    annotations: Path,
    dataset: DatasetFolder,
    size: int,
    seed: int,
    leave_out_bad_media: bool = False,
    workers: int = 1,
) -> tuple[list[Example], list[str]]:
    """Draw `size` rows, whose videos are in `dataset`. Also return notes on what was left out."""
    videos, lacking, rows = _Videos(dataset), Counter[str](), _rows(annotations)
    if leave_out_bad_media:  # so that a source that is gone does not shrink the sample
        rows = _with_video(rows, videos, lacking)
    drawn = heapq.nsmallest(size, rows, lambda row: digest_text(f"{seed} {row.name}"))
    if len(drawn) < size:
        usable = f"{len(drawn):,} rows{' with a video' * leave_out_bad_media}"
        raise InputError(f"{annotations}: has {usable}, and {size:,} are wanted")
    turns = [example for row in drawn for example in _examples(row, videos, dataset)]
    examples = [x for x in turns if x.question.strip() and x.answer.strip()]
    bad = bad_media(examples, "VideoChat2-IT", leave_out_bad_media, workers)
    kept = [example for example in examples if example.source.locator not in bad]

    notes = []
    if lacking:
        counts = ", ".join(f"{count:,} of {source}" for source, count in sorted(lacking.items()))
        notes.append(f"VideoChat2-IT's rows without a video were not drawn from: {counts}")
    if blank := len(turns) - len(examples):
        notes.append(f"{blank} of VideoChat2-IT's turns left out, for an empty question or answer")
    if lost := len(examples) - len(kept):
        notes.append(f"{lost} of VideoChat2-IT's questions left out, for unreadable media")
    return kept, notes


def _with_video(rows: Iterable[_Row], videos: _Videos, lacking: Counter[str]) -> Iterator[_Row]:
    """Yield the rows that have a video. Count the others in `lacking`, by source."""
    for row in rows:
        if videos.find(row.source, row.entry.video):
            yield row
        else:
            lacking[row.source] += 1


def _rows(folder: Path) -> Iterator[_Row]:
    adapter = TypeAdapter(_Entry)
    for _, file in sorted(files_of("videochat2_it", folder).items()):
        task, source = file.parts[-3:-1]
        for number, entry in enumerate(entries(file, adapter), start=1):
            yield _Row(f"{source}/{task}-{number}", source, entry)


def _examples(row: _Row, videos: _Videos, dataset: DatasetFolder) -> Iterator[Example]:
    """Ask each turn of a conversation on its own."""
    name, source, entry = row
    folder = Path(_split_name(Path(entry.video))[0]).parent
    missing = dataset.folder / source / folder / (Path(entry.video).name or f"(unnamed in {name})")
    file = videos.find(source, entry.video) or missing  # which the check of media then lists
    clip = dataset.source_of(file, start=entry.start, end=entry.end)
    for turn, exchange in enumerate(entry.QA):
        question = " ".join(filter(None, [exchange.i, exchange.q]))
        yield Example(name, name, clip, "instruction", question, exchange.a, key=str(turn))
