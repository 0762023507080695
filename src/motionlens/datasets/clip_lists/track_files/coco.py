"""COCO's JSON for video, as TAO, MMTracking and the converters of MOT write it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, Field, FiniteFloat, NonNegativeInt, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.datasets.annotations import Annotation, read_document, typed
from motionlens.datasets.clip_lists.track_files.contents import (
    Sighting,
    Track,
    Tracked,
    corners,
    picture_numbers,
)

_Stated = Annotated[FiniteFloat, Field(ge=0)] | None  # converters write 0 for what they lack


class _Video(Annotation):
    id: str
    name: str = Field(validation_alias=AliasChoices("file_name", "name"))
    width: _Stated = None
    height: _Stated = None
    fps: FiniteFloat | None = Field(None, validation_alias=AliasChoices("fps", "frame_rate"))
    length: NonNegativeInt | None = Field(
        None, validation_alias=AliasChoices("length", "num_frames", "seq_length")
    )


class _Image(Annotation):
    id: str
    video_id: str
    frame: NonNegativeInt = Field(validation_alias=AliasChoices("frame_index", "frame_id"))
    file_name: str | None = None
    width: _Stated = None
    height: _Stated = None


class _Box(Annotation):
    image_id: str
    track: str = Field(validation_alias=AliasChoices("track_id", "instance_id"))
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    category_id: str | None = None
    iscrowd: bool = False
    ignore: bool = False
    visibility: Any = None


class _Category(Annotation):
    id: str
    name: str
    synset: str | None = None

    @property
    def spoken(self) -> str:
        """The name as a question has it. TAO has `car_(automobile)`, and calls people `baby`."""
        name = "person" if self.synset == "person.n.01" else self.name
        return re.sub(r"_\(.*\)$", "", name).replace("_", " ")


class _Coco(Annotation):
    videos: list[_Video]
    images: list[_Image]
    annotations: list[_Box]
    categories: list[_Category] = Field(default_factory=list)


def read_coco(file: Path) -> list[Tracked]:
    document = read_document(file, object)
    if other := _other_format(document):
        raise InputError(
            f"{file}: is {other}, which cannot be read; "
            "convert its tracks to MOT, CVAT for video or COCO video"
        )
    coco = typed(TypeAdapter(_Coco), document, str(file))
    images, names = {x.id: x for x in coco.images}, {x.id: x.spoken for x in coco.categories}
    first_number = int(min((image.frame for image in coco.images), default=0) == 1)
    tracks: dict[str, dict[object, Track]] = {video.id: {} for video in coco.videos}
    for number, each in enumerate(coco.annotations):
        where = f"{file}: annotations.{number}"
        if not (image := images.get(each.image_id)) or image.video_id not in tracks:
            raise InputError(f"{where}: names an image or a video that the file does not list")
        box = corners(*each.bbox)
        # Boxes without an id are one thing only where they are the same, which then stands still.
        key = box if each.track == "-1" or each.iscrowd else each.track
        new = Track(names.get(each.category_id or "", ""), {})
        is_share = isinstance(each.visibility, int | float) and 0 <= each.visibility <= 1
        sighting = Sighting(box, each.visibility if is_share else 1, each.iscrowd or each.ignore)
        tracks[image.video_id].setdefault(key, new).add(image.frame - first_number, sighting, where)
    by_video = defaultdict[str, list[_Image]](list)
    for image in coco.images:
        by_video[image.video_id].append(image)
    return [
        _tracked(video, by_video[video.id], list(tracks[video.id].values()), first_number, file)
        for video in coco.videos
    ]


def _tracked(
    video: _Video, images: list[_Image], tracks: list[Track], first_number: int, file: Path
) -> Tracked:
    sized: list[_Video | _Image] = [video, *images]
    sizes = sorted({(x.width, x.height) for x in sized if x.width and x.height})
    if len(sizes) > 1:
        stated = " and ".join(f"{width:g} x {height:g}" for width, height in sizes[:2])
        raise InputError(f"{file}: gives the frames of {video.name} two sizes, {stated}")
    numbers = picture_numbers([image.file_name or "" for image in images]) or []
    return Tracked(
        tracks,
        video.name,
        size=sizes[0] if sizes else None,
        fps=video.fps if video.fps and video.fps > 0 else None,
        length=video.length or None,
        first_number=first_number,
        pictures={x.frame - first_number: n for x, n in zip(images, numbers, strict=False)},
    )


def _other_format(document: object) -> str | None:
    """Name the format of a document that is not COCO video, if it is a known one."""
    top = _keys(document)
    if {"data", "annotations"} <= top or top & {"annotation_id", "annotator", "predictions"}:
        return "Label Studio's JSON"
    if "videoName" in top:
        return "Scalabel's or BDD100K's JSON"
    parts = document if isinstance(document, dict) else {"annotations": document}
    masks = {"bboxes", "segmentations"} & _keys(parts.get("annotations"))
    if masks or "file_names" in _keys(parts.get("videos")):
        return "YouTube-VIS's JSON"
    if {"items", "categories"} <= top:
        return "Datumaro's JSON"
    if "images" in top and "videos" not in top:
        return "COCO for pictures, without `videos`"
    return None


def _keys(part: object) -> set[str]:
    """Return the keys of an object, or of the first object in a list."""
    first = part[0] if isinstance(part, list) and part else part
    return set(first) if isinstance(first, dict) else set()
