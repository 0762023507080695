"""The annotations of instruction-tuning datasets, as a stream of question-answer pairs."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeVar

import ijson
from pydantic import Field, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.core.files import digest_text
from motionlens.core.pairs import Pair
from motionlens.core.progress import track
from motionlens.datasets.annotations import Annotation, typed
from motionlens.settings.catalogue import INSTRUCTIONS

_MEDIA = re.compile(r"<image>|<video>")  # where the frames go
_EMPTY = "holds no list of questions and answers"

_Entry = TypeVar("_Entry")


class Exchange(Annotation):
    """An entry of VideoInstruct-100K, or a turn of VideoChat2-IT."""

    i: str = ""  # the task's instruction, which is all that a caption has for a question
    q: str
    a: str

    def turns(self) -> list[tuple[str, str]]:
        return [(self.q or self.i, self.a)]


class _VideoChat2(Annotation):
    QA: list[Exchange]

    def turns(self) -> list[tuple[str, str]]:
        return [turn for exchange in self.QA for turn in exchange.turns()]


class _Message(Annotation):
    speaker: Literal["system", "human", "gpt"] = Field(alias="from")
    value: str


class _Llava(Annotation):
    conversations: list[_Message]

    def turns(self) -> list[tuple[str, str]]:
        return [
            (_MEDIA.sub("", asked.value).strip(), answered.value)
            for asked, answered in pairwise(self.conversations)
            if (asked.speaker, answered.speaker) == ("human", "gpt")
        ]


_ENTRIES: dict[str, type[Exchange | _VideoChat2 | _Llava]] = {
    "videochat2_it": _VideoChat2,
    "videoinstruct_100k": Exchange,
    "llava_onevision_video": _Llava,
    "llava_video_178k": _Llava,
}


def matching_pairs(
    key: str, folder: Path, keywords: Sequence[str], totals: Counter[str]
) -> Iterator[Pair]:
    """Yield the pairs that hold a keyword as a whole word. Count all in `totals`, by file."""
    words = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, keywords))})(?!\w)", re.IGNORECASE)
    adapter: TypeAdapter[Exchange | _VideoChat2 | _Llava] = TypeAdapter(_ENTRIES[key])
    for ending, file in track(sorted(files_of(key, folder).items()), f"Counting {key}, files"):
        name = file.relative_to(folder).as_posix()
        for entry in entries(file, adapter):
            for question, answer in entry.turns():
                totals[name] += 1
                if words.search(question) or words.search(answer):
                    # The id's letter keeps a spreadsheet from reading it as a number.
                    digest = digest_text(f"{ending} {totals[name]} {question} {answer}")
                    yield Pair(f"q{digest[:15]}", question, answer)
        if not totals[name]:  # its entries have no turns
            raise InputError(f"{file}: {_EMPTY}")


def files_of(key: str, folder: Path) -> dict[str, Path]:
    """Find a dataset's files, keyed by the end of their path, which is the same in any copy."""
    source, files = INSTRUCTIONS[key], dict[str, Path]()
    found = source.find(folder)
    if missing := set(source.files) - {pattern for pattern, _ in found}:
        raise InputError(f"{folder}: holds no {min(missing)}")
    for pattern, file in found:
        ending = "/".join(file.parts[-len(Path(pattern).parts) :])
        if (first := files.setdefault(ending, file)) != file:
            raise InputError(f"{first} and {file} would both be counted; remove one")
    return files


def entries(file: Path, adapter: TypeAdapter[_Entry]) -> Iterator[_Entry]:
    number = 0
    try:
        with file.open("rb") as stream:
            if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                stream.seek(0)
            for number, entry in enumerate(ijson.items(stream, "item", use_float=True), start=1):
                yield typed(adapter, entry, f"{file}: entry {number}")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{file}: is not JSON ({cause}); was it downloaded whole?") from error
    if not number:
        raise InputError(f"{file}: {_EMPTY}")
