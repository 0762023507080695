"""Records: what a model said to each question. Every table is a function of these."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from motionlens.core.example import Example, by_clip
from motionlens.core.parquet import read_table, write_rows

FORMAT = "records/1"


@dataclass(frozen=True)
class Record:
    """One question's row. It holds no verdict, so mending the parser needs no model."""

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

    @classmethod
    def of(
        cls,
        example: Example,
        reply: str,
        frame_times: tuple[float, ...] = (),
        prompt_hash: str = "",
        option_scores: tuple[float, ...] = (),
    ) -> "Record":
        """A model that runs elsewhere gives a reply alone."""
        asked = ("scene", "clip", "task", "rotation", "options", "lettered", "answer", "numbered")
        return cls(
            example=example.id,
            **{name: getattr(example, name) for name in asked},
            frame_times=frame_times,
            prompt_hash=prompt_hash,
            reply=reply,
            option_scores=option_scores,
        )


def write_records(path: Path, records: Iterable[Record]) -> None:
    write_rows(path, [vars(record) for record in records], FORMAT)


def batches(examples: Sequence[Example], size: int, work: Path) -> dict[Path, list[Example]]:
    """The questions on `size` clips at a time, by the file that holds their records once asked."""
    clips = by_clip(examples)
    starts = range(0, len(clips), size)
    return {work / f"{at}.parquet": list(chain(*clips[at : at + size])) for at in starts}


def join_records(parts: Iterable[Path], path: Path) -> None:
    rows = [row for part in parts for row in read_table(part, FORMAT).to_pylist()]
    write_rows(path, rows, FORMAT)


def read_records(path: Path) -> pd.DataFrame:
    """A column for each field of Record."""
    return read_table(path, FORMAT).to_pandas()
