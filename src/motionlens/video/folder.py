"""A folder of numbered pictures as a video."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import pairwise
from math import inf
from pathlib import Path

import numpy as np

from motionlens.core.errors import InputError
from motionlens.core.folders import PHOTO_SUFFIXES, find_photos
from motionlens.video.photo import open_photo
from motionlens.video.timeline import MAX_PIXELS, Pixels

_WHOLE, _DECIMAL = r"(\d+)", r"(\d+(?:\.\d+)?)"


def list_frames(folder: Path, fps: float) -> tuple[list[float], Callable[[int], Pixels]]:
    if not 0 < fps < inf:
        raise InputError(f"{folder}: fps must be above 0, not {fps!r}")
    files = find_photos(folder)
    if not files:
        raise InputError(f"{folder}: holds no frame; accepted: {', '.join(PHOTO_SUFFIXES)}")
    if nested := [file for file in files if file.parent != folder]:
        raise InputError(f"{folder}: is not one clip's frames: it holds {nested[0].parent}")
    files = _in_order(folder, files)
    edges = [index / fps for index in range(len(files) + 1)]
    return edges, lambda index: np.asarray(open_photo(files[index], max_pixels=MAX_PIXELS))


def _in_order(folder: Path, files: list[Path]) -> list[Path]:
    """Sort by the numbers in the names: 2.jpg before 10.jpg, and 0.25.jpg before 0.5.jpg."""
    as_decimals, as_counts = (sorted(files, key=partial(_by_number, x)) for x in (_DECIMAL, _WHOLE))
    for one, other in pairwise(as_counts):
        if _by_number(_WHOLE, one) == _by_number(_WHOLE, other) and (
            _by_number(_DECIMAL, one) == _by_number(_DECIMAL, other)
        ):
            raise InputError(f"{folder}: {one.name} and {other.name} have the same number")
    if len({tuple(_by_number(_DECIMAL, file)) for file in files}) < len(files):
        return as_counts  # such as 1.1 and 1.10
    if as_decimals == as_counts or _is_even(_DECIMAL, as_decimals):
        return as_decimals
    if _is_even(_WHOLE, as_counts):  # such as cam2.4, cam2.8 and cam2.12
        return as_counts
    if all(re.fullmatch(_DECIMAL, file.stem) for file in files):
        return as_decimals
    one, other = next(pair for pair in zip(as_decimals, as_counts, strict=True) if len({*pair}) > 1)
    cause = "depends on whether the dot is a decimal point; number the frames with whole numbers"
    raise InputError(f"{folder}: the order of {one.name} and {other.name} {cause}")


def _is_even(number: str, files: list[Path]) -> bool:
    """Whether the last numbers of three names or more rise by about equal steps."""
    lasts = [Decimal(x) for file in files for x in re.findall(number, file.stem)[-1:]]
    steps = [later - earlier for earlier, later in pairwise(lasts)]
    return len(steps) > 1 and 0 < 2 * max(steps) <= 3 * min(steps)


def _by_number(number: str, file: Path) -> list[Decimal | str]:
    parts = re.split(number, file.stem.lower())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]
