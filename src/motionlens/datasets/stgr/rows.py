"""Rows of STGR between stages: as in its files, with every box as fractions of the frame."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from motionlens.core.parquet import read_table, write_rows

FORMAT = "stgr/1"

Row = dict[str, Any]  # its `file` is where its video or image was found

_CUT = re.compile(r"(?:_\d+\.\d+){2}$|(?:_\d\d:\d\d:\d\d:\d+){2}$")


def write_stgr(path: Path, rows: Iterable[Row]) -> None:
    write_rows(path, [{"row": json.dumps(row)} for row in rows], FORMAT)


def read_stgr(path: Path) -> list[Row]:
    return [json.loads(each["row"]) for each in read_table(path, FORMAT).to_pylist()]


def video_name(file: str | Path) -> str:
    """Return a video's name without ActivityNet's prefix or the times of a cut from it."""
    return _CUT.sub("", Path(file).stem).removeprefix("v_")
