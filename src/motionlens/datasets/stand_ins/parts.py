"""The clips and tables that the stand-ins are made of."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from motionlens.video.encode import write_video

WAYS = ("left", "right")
QUESTION = "Which way does the bar go?"


def walk(way: str, frames: int = 16) -> np.ndarray:
    """Draw an upright bar that crosses the frame."""
    clip = np.full((frames, 48, 96, 3), 200, np.uint8)
    for frame, x in zip(clip, np.linspace(2, 86, frames).astype(int), strict=True):
        frame[12:36, x : x + 8] = 30
    return clip[::-1] if way == "left" else clip


def videos(folder: Path, pattern: str) -> Iterable[tuple[int, str]]:
    """Write a video for each way, and yield its index and its way."""
    for index, way in enumerate(WAYS):
        write_video(folder / pattern.format(way), walk(way), fps=8)
        yield index, way


def write_table(file: Path, rows: list[dict[str, Any]], separator: str = ",") -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(file)
    else:
        pd.DataFrame(rows).to_csv(file, sep=separator, index=False)
