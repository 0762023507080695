"""Backgrounds from any folder of photos, such as Places365."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from motionlens.core.folders import PHOTO_SUFFIXES, find_files, find_photos
from motionlens.synth.media import Picture
from motionlens.video.photo import open_photo


def read_photos(folder: Path) -> Iterator[Picture]:
    """Yield the photos in a fixed random order, so that a limit does not favour one subfolder."""
    files = find_photos(folder)
    if others := sorted(set(find_files(folder)) - set(files)):
        notice = f"leaving out {len(others)} other file(s), such as {others[0].name}"
        print(f"{folder}: taking {', '.join(PHOTO_SUFFIXES)}; {notice}", file=sys.stderr)
    for index in np.random.default_rng(0).permutation(len(files)):
        name = files[index].relative_to(folder).as_posix()
        yield Picture(open_photo(files[index]), name, f"{folder.name}, under its own terms")
