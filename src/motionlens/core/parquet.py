"""Parquet files that state their format and its version."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from motionlens.core.errors import InputError
from motionlens.core.files import atomic

_KEY = b"motionlens.format"


def write_rows(path: Path, rows: list[dict[str, Any]], format: str) -> None:
    table = pa.Table.from_pylist(rows).replace_schema_metadata({_KEY: format})
    with atomic(path) as scratch:
        pq.write_table(table, scratch, compression="zstd")


def read_table(path: Path, format: str) -> pa.Table:
    try:
        table = pq.read_table(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read as Parquet ({error})") from error
    found = (table.schema.metadata or {}).get(_KEY, b"none").decode()
    if found != format:
        raise InputError(f"{path}: its format is {found}, and this release reads {format}")
    return table
