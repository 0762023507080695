"""Records: what a model said to each question. Every table is a function of these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa

from motionlens.core.choices import pick
from motionlens.core.example import Example, by_clip
from motionlens.core.files import read_json
from motionlens.core.parquet import read_table, write_rows
from motionlens.core.paths import SETTINGS

FORMAT = "records/1"

Ending = Literal["stop", "length", "filter", "unknown"]  # as OpenAI's protocol calls them
CUT: Ending = "length"
OUT_OF_TOKENS = (CUT, "max_tokens")  # what servers call that

_LONG = 10  # words, which the papers' 16 tokens hold
_LAST_MARKS = tuple(".!?。\"')]}>*")


@dataclass(frozen=True)
class Record:
    """A model's reply to one question. It holds no score, so mending the parser needs no model."""

    example: str
    scene: str
    clip: str
    task: str
    rotation: int
    options: tuple[str, ...]
    lettered: bool
    answer: str
    frame_times: tuple[float, ...]
    prompt_hash: str
    reply: str  # the text that greedy decoding gave
    option_scores: tuple[float, ...]  # the log-probability of the reply that picks each option
    numbered: bool = False
    box_units: tuple[float, float] = (1.0, 1.0)  # the frame's width and height in the reply
    tokens: int = 0  # of the reply, if the model runs here
    ended: Ending = "unknown"

    @property
    def is_cut(self) -> bool:
        """Whether the reply ran out of tokens: if unknown, whether it is long and unfinished."""
        if self.ended != "unknown":
            return self.ended == CUT
        endings = (*_LAST_MARKS, *(option.lower() for option in self.options))
        is_long = len(self.reply.split()) >= _LONG
        return is_long and not self.reply.rstrip().lower().endswith(endings)

    @property
    def picked(self) -> int | None:
        """The option that the reply picks. One that was stopped must have committed to it."""
        if not len(self.options):
            return None
        is_cut = self.is_cut or self.ended == "filter"
        return pick(self.reply, list(self.options), self.lettered, self.numbered, is_cut)

    @property
    def needs_more_tokens(self) -> bool:
        """Whether the reply ran out of tokens before it picked one of its options."""
        return self.ended == CUT and len(self.options) > 0 and self.picked is None

    @classmethod
    def of(
        cls,
        example: Example,
        reply: str,
        frame_times: tuple[float, ...] = (),
        prompt_hash: str = "",
        option_scores: tuple[float, ...] = (),
        ended: Ending = "unknown",
    ) -> "Record":
        """Make the record of a reply to an example. An external model gives only the reply."""
        asked = ("scene", "clip", "task", "rotation", "options", "lettered", "answer", "numbered")
        return cls(
            example=example.id,
            **{name: getattr(example, name) for name in asked},
            frame_times=frame_times,
            prompt_hash=prompt_hash,
            reply=reply,
            option_scores=option_scores,
            ended=ended,
        )


def write_records(path: Path, records: Iterable[Record]) -> None:
    write_rows(path, [vars(record) for record in records], FORMAT)


def batches(examples: Sequence[Example], size: int, work: Path) -> dict[Path, list[Example]]:
    """Split the questions into batches of `size` clips, keyed by the file for their records."""
    clips = by_clip(examples)
    starts = range(0, len(clips), size)
    return {work / f"{at}.parquet": list(chain(*clips[at : at + size])) for at in starts}


def join_records(parts: Iterable[Path], path: Path) -> None:
    write_records(path, [record for part in parts for record in load_records(part)])


def load_records(path: Path) -> list[Record]:
    return [Record(**row) for row in _read(path).to_pylist()]


def read_records(path: Path) -> pd.DataFrame:
    """Read records as a DataFrame, with a column for each field of Record."""
    return _read(path).to_pandas()


def _read(path: Path) -> pa.Table:
    """Read a table of records. If it lacks `ended`, infer that from the stage's token limit."""
    table = read_table(path, FORMAT)
    if not len(table) or "ended" in table.column_names:
        return table
    settings = (folder / SETTINGS for folder in path.parents[:3])  # a batch lies two below
    limit = next((read_json(x).get("max_new_tokens") for x in settings if x.exists()), None)
    lengths = table["tokens"].to_pylist()
    ended = [(CUT if x >= limit else "stop") if x and limit else "unknown" for x in lengths]
    return table.append_column("ended", [ended])
