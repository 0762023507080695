"""The profile's pictures: Tux Paint's stamps as named cut-outs, and MATE's wallpapers as photos."""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

from motionlens.core.folders import find_files, find_photos
from motionlens.datasets.cutouts import cut_out
from motionlens.synth.media import Picture, Stored
from motionlens.video.photo import open_photo

_STAMPS = "a stamp of Tux Paint, under the GPL, version 2"
_WALLPAPERS = "a wallpaper of MATE, under the GPL, version 2 or later"
_THINGS = {"animals", "clothes", "food", "hobbies", "household", "plants", "sports", "vehicles"}
_NAME = re.compile(r"(?i)an? ([a-z][a-z -]{2,24})\.?")


def stamps(folder: Path) -> Iterator[Picture]:
    """Yield each photograph of a thing that is large enough, and is named as "A badger." is."""
    for file in find_files(folder):
        parts, caption = set(file.relative_to(folder).parts), file.with_suffix(".txt")
        if (
            file.suffix != ".png"
            or "cartoon" in parts
            or not (parts & _THINGS and caption.exists())
        ):
            continue
        name = _NAME.fullmatch(caption.read_text("utf-8").partition("\n")[0].strip())
        with Image.open(file) as stamp:
            image = stamp.convert("RGBA")
        if name and (cutout := cut_out(image.convert("RGB"), np.asarray(image)[..., 3] > 127)):
            yield Picture(cutout, name[1].lower(), _STAMPS)


def wallpapers(folder: Path) -> Iterator[Picture]:
    """Yield the photographs, which are those in the folder `nature`."""
    for file in find_photos(folder):
        if file.parent.name == "nature":
            yield Picture(open_photo(file), file.name, _WALLPAPERS)


def of_split(pictures: Sequence[Stored], split: str) -> list[Stored]:
    """Give training half of the names, and each other split a quarter. No picture is in two."""
    names = sorted({picture.name for picture in pictures}, key=lambda x: zlib.crc32(x.encode()))
    splits = dict(zip(names, cycle(["test", "train", "validation", "train"]), strict=False))
    return [picture for picture in pictures if splits[picture.name] == split]
