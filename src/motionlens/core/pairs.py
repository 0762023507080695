"""Question-answer pairs of instruction data, in Parquet files that are never held whole."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from motionlens.core.files import atomic, digest_text
from motionlens.core.parquet import KEY, open_table

FORMAT = "pairs/1"

T = TypeVar("T")

_ROWS = 4096  # in memory at once
_SCHEMA = pa.schema(
    dict.fromkeys(("id", "question", "answer"), pa.string())
    | {"label": pa.bool_(), "reply": pa.string()},
    metadata={KEY: FORMAT},
)


class Pair(NamedTuple):
    id: str
    question: str
    answer: str
    label: bool | None = None  # whether the user's file calls it directional
    reply: str | None = None  # the judge's, as it came


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while chunk := list(islice(items, size)):
        yield chunk


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    with atomic(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA, compression="zstd") as writer:
        for chunk in chunks(pairs, _ROWS):
            writer.write_table(pa.Table.from_pylist([x._asdict() for x in chunk], _SCHEMA))


def read_pairs(path: Path) -> Iterator[Pair]:
    with open_table(path, FORMAT) as file:
        for group in range(file.num_row_groups):
            yield from (Pair(**row) for row in file.read_row_group(group).to_pylist())


def count_pairs(path: Path) -> int:
    with open_table(path, FORMAT) as file:
        return int(file.metadata.num_rows)


def draw(pairs: Iterable[Pair], size: int, seed: int) -> list[Pair]:
    """Draw a sample in random order. A larger one begins with it, and so loses no label."""
    return heapq.nsmallest(size, pairs, key=lambda pair: digest_text(f"{seed} {pair.id}"))
