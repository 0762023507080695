"""A folder of numbered pictures as a video."""

import re
from collections.abc import Callable
from math import inf
from pathlib import Path

import numpy as np

from motionlens.core.errors import InputError
from motionlens.core.pictures import PHOTO_SUFFIXES, find_photos
from motionlens.video.photo import open_photo
from motionlens.video.timeline import MAX_PIXELS, Pixels


def list_frames(folder: Path, fps: float) -> tuple[list[float], Callable[[int], Pixels]]:
    if not 0 < fps < inf:
        raise InputError(f"{folder}: fps must be above 0, not {fps!r}")
    files = sorted(find_photos(folder), key=_by_number)
    if not files:
        raise InputError(f"{folder}: holds no frame; accepted: {', '.join(PHOTO_SUFFIXES)}")
    if nested := [file for file in files if file.parent != folder]:
        raise InputError(f"{folder}: is not one clip's frames: it holds {nested[0].parent}")
    edges = [index / fps for index in range(len(files) + 1)]
    return edges, lambda index: np.asarray(open_photo(files[index], max_pixels=MAX_PIXELS))


def _by_number(file: Path) -> list[int | str]:
    """2.jpg comes before 10.jpg."""
    return [
        int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.stem.lower())
    ]
