"""Cut-outs from any COCO-format file of instances, with polygons or run-length masks."""

import sys
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from pycocotools import mask as rle
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError

from motionlens.core.errors import InputError
from motionlens.datasets.cutouts import USABLE, cut_out
from motionlens.synth.media import Picture
from motionlens.video.photo import open_photo

MAX_BYTES = 2**30  # twice COCO's largest file

Id = Annotated[int | str, AfterValidator(str)]  # some exporters quote ids in one list only
Polygon = list[Annotated[FiniteFloat, Field(ge=-100_000, le=100_000)]]


class _RunLengths(BaseModel):
    size: tuple[int, int]
    counts: str | list[NonNegativeInt]


class _Annotation(BaseModel):
    id: Id
    image_id: Id
    category_id: Id
    segmentation: list[Polygon] | _RunLengths
    iscrowd: bool = False


class _Image(BaseModel):
    id: Id
    file_name: str
    width: int
    height: int


class _Category(BaseModel):
    id: Id
    name: str


class _Instances(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_cutouts(file: Path, images: Path, categories: tuple[str, ...] = ()) -> Iterator[Picture]:
    """Yield the usable objects, of all categories or those named, in a fixed random order."""
    instances = _parse(file)
    photos = {image.id: image for image in instances.images}
    names = {category.id: category.name for category in instances.categories}
    if unknown := set(categories) - set(names.values()):
        cause = f"there is no {min(unknown)!r}; accepted: {', '.join(sorted(set(names.values())))}"
        raise InputError(f"{file}: cutouts.categories: {cause}")
    print(f"{file}: taking the objects that are not crowds, and are {USABLE}", file=sys.stderr)
    found = False
    for index in np.random.default_rng(0).permutation(len(instances.annotations)):
        annotation = instances.annotations[index]
        where = f"{file}: annotation {annotation.id}"
        if annotation.image_id not in photos or annotation.category_id not in names:
            raise InputError(f"{where} names an image or a category that the file does not list")
        image, name = photos[annotation.image_id], names[annotation.category_id]
        if categories and name not in categories:
            continue
        photo = _photo(images, image, where)
        cutout = None if annotation.iscrowd else cut_out(photo, _mask(annotation, image, where))
        if cutout is not None:
            found = True
            yield Picture(cutout, name, f"{image.file_name} of {file.name}, under its own terms")
    if not found:
        raise InputError(f"{file}: no object is usable as a cut-out (not a crowd, {USABLE})")


def _parse(file: Path) -> _Instances:
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        return _Instances.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: is not UTF-8 text") from error
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"][:3]) or "the file"
        raise InputError(f"{file}: is not COCO instances: {key}: {first['msg']}") from error


def _photo(images: Path, image: _Image, where: str) -> Image.Image:
    """Open a photo as its masks lie: as stored in COCO, but upright in many labelling tools."""
    path, listed = images / PureWindowsPath(image.file_name).as_posix(), (image.width, image.height)
    photo = open_photo(path, upright=False)
    if (orientation := photo.getexif().get(ExifTags.Base.Orientation, 1)) > 1:
        upright = open_photo(path)
        if upright.size == photo.size:
            raise InputError(
                f"{where}: {image.file_name} has EXIF orientation {orientation}, so its masks "
                "could lie either way up; save it without the tag, as it was shown for labelling"
            )
        photo = upright if upright.size == listed else photo
    if photo.size != listed:
        raise InputError(
            f"{where}: {image.file_name} is {photo.width} x {photo.height} pixels, "
            f"but is listed as {image.width} x {image.height}"
        )
    return photo


def _mask(annotation: _Annotation, image: _Image, where: str) -> NDArray[np.bool_]:
    shape, outline = (image.height, image.width), annotation.segmentation
    if isinstance(outline, list):
        # pycocotools would read a list of four numbers as a box.
        polygons = [polygon for polygon in outline if len(polygon) >= 6]
        if not polygons:
            return np.zeros(shape, dtype=bool)
        encoded = rle.merge(rle.frPyObjects(polygons, *shape))
    elif outline.size != shape:
        raise InputError(f"{where}: the mask's size is {outline.size}, and the photo's is {shape}")
    elif isinstance(outline.counts, list):
        if sum(outline.counts) != np.prod(shape):
            raise InputError(f"{where}: the mask's run lengths do not add up to its size")
        encoded = rle.frPyObjects(outline.model_dump(), *shape)
    else:
        encoded = outline.model_dump()
    try:
        mask = rle.decode(encoded)
    except ValueError as error:
        raise InputError(f"{where}: the mask cannot be decoded ({error})") from error
    # Where compressed runs end early, pycocotools leaves the rest of the mask unwritten.
    if isinstance(runs := encoded["counts"], str) and runs != rle.encode(mask)["counts"].decode():
        raise InputError(f"{where}: the mask's run lengths do not add up to its size")
    return np.asarray(mask, dtype=bool)
