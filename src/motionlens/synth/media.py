"""The real photos and cut-outs of SynBench, checked and copied to one folder."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from PIL import Image

from motionlens.core.files import atomic, digest, read_json, write_json

_LONGEST_SIDE = 1024  # larger pictures only slow the renderer


@dataclass(frozen=True)
class Picture:
    """A photo (RGB) or a cut-out (RGBA), as its source yields it."""

    image: Image.Image
    name: str  # a photo's file or a cut-out's category
    credit: str


@dataclass(frozen=True)
class Stored:
    file: str
    width: int
    height: int
    name: str
    credit: str
    sha256: str


def store_pictures(index: Path, pictures: Iterator[Picture], limit: int) -> None:
    """Write up to `limit` pictures beside `index`, which lists them."""
    folder, stored = index.with_suffix(""), []
    with atomic(folder) as scratch:
        scratch.mkdir()
        for picture in islice(pictures, limit):
            image, unnamed = picture.image, scratch / "unnamed.png"
            image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            image.save(unnamed, compress_level=1)
            sha256 = digest(unnamed)  # it names the file, so examples change with their pictures
            file = folder / unnamed.replace(unnamed.with_stem(sha256[:16])).name
            stored.append(Stored(str(file), *image.size, picture.name, picture.credit, sha256))
    write_json(index, [asdict(item) for item in stored])


def read_pictures(index: Path) -> list[Stored]:
    return [Stored(**item) for item in read_json(index)]
