"""Reading the tracks that labelling tools write: MOT's text, CVAT's XML and COCO video."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple
from xml.etree import ElementTree

from pydantic import AliasChoices, Field, FiniteFloat, NonNegativeInt, PositiveFloat, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.datasets.annotations import Annotation, read_any_text, read_document, typed

Corners = tuple[float, float, float, float]  # x1, y1, x2, y2 in pixels

_TITLE_LINES = 5
_MOT_HEADER = re.compile(
    r"\W*frame\w*,\w*id,\w*(left|x|x1|xmin),\w*(top|y|y1|ymin),\w*w(idth)?,\w*h"
)
_LONGEST_LINE = 1000  # characters, in MOT's text


class Track(NamedTuple):
    name: str  # of the thing; empty if the file has none
    boxes: dict[int, Corners]  # by frame, from 0


class Tracked(NamedTuple):
    """The tracks of one video."""

    tracks: list[Track]
    video: str | None = None  # None if the file does not name it
    size: tuple[float, float] | None = None  # of the frames that were labelled, if it is stated


def read_tracks(file: Path) -> list[Tracked]:
    readers = {".txt": _mot, ".csv": _mot, ".tsv": _mot, ".xml": _cvat, ".json": _coco}
    if not file.is_file():
        raise InputError(
            f"{file}: is {'a folder, not a file of tracks' if file.is_dir() else 'missing'}"
        )
    if file.suffix.lower() not in readers:
        raise InputError(
            f"{file}: must end in .txt or .csv for MOT, .xml for CVAT or .json for COCO"
        )
    found = [each for each in readers[file.suffix.lower()](file) if each.tracks]
    if not found:
        raise InputError(f"{file}: has no track of boxes; export it in a format for video")
    return found


def _add(boxes: dict[int, Corners], frame: int, box: Corners, where: str) -> None:
    if not (box[0] <= box[2] and box[1] <= box[3]):
        raise InputError(f"{where}: its box has a negative size")
    if boxes.setdefault(frame, box) != box:
        raise InputError(f"{where}: its track has another box in that frame")


def _corners(left: float, top: float, width: float, height: float) -> Corners:
    return left, top, left + width, top + height


class _MotRow(Annotation):
    frame: Annotated[int, Field(ge=1)]
    id: NonNegativeInt  # detections have -1, and are no tracks
    left: FiniteFloat
    top: FiniteFloat
    width: FiniteFloat
    height: FiniteFloat
    confidence: FiniteFloat = 1  # in ground truth, 0 marks a box to ignore


def _mot(file: Path) -> Iterator[Tracked]:
    tracks, adapter = defaultdict[int, dict[int, Corners]](dict), TypeAdapter(_MotRow)
    has_begun = False
    for number, line in enumerate(read_any_text(file).splitlines(), start=1):
        where = f"{file}: line {number}"
        if len(line) > _LONGEST_LINE:
            raise InputError(f"{where}: has over {_LONGEST_LINE} characters")
        # Beside semicolons or tabs, a comma is a decimal one.
        line = line.replace(",", ".") if re.search(r"[;\t]", line) else line
        cells = [cell.strip('"') for cell in re.split(r"\s*[,;]\s*|\s+", line.strip(",; \t"))]
        is_title = not has_begun and number <= _TITLE_LINES and not cells[0][:1].isdigit()
        names = ",".join(cells).lower()
        if is_title and "frame" in names and len(cells) > 5 and not _MOT_HEADER.match(names):
            raise InputError(f"{where}: MOT's columns are frame, id, left, top, width and height")
        if any(cells) and not is_title:
            row = typed(adapter, dict(zip(_MotRow.model_fields, cells, strict=False)), where)
            has_begun = True
            if row.confidence:
                box = _corners(row.left, row.top, row.width, row.height)
                _add(tracks[row.id], row.frame - 1, box, where)
    yield Tracked([Track("", boxes) for boxes in tracks.values()])


class _CvatBox(Annotation):
    frame: NonNegativeInt
    xtl: FiniteFloat
    ytl: FiniteFloat
    xbr: FiniteFloat
    ybr: FiniteFloat
    outside: bool = False


class _Size(Annotation):
    width: PositiveFloat
    height: PositiveFloat


def _cvat(file: Path) -> Iterator[Tracked]:
    if "<!DOCTYPE" in (text := read_any_text(file)):  # whose entities could be of any size
        raise InputError(f"{file}: has a DOCTYPE, which CVAT does not write")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{file}: is not XML ({error})") from error
    if len({track.get("task_id") for track in root.iter("track")}) > 1:
        raise InputError(f"{file}: has the tracks of several videos; export each task by itself")
    tracks, adapter = [], TypeAdapter(_CvatBox)
    for track in root.iter("track"):
        boxes, where = dict[int, Corners](), f"{file}: track {track.get('id')}"
        for box in (typed(adapter, each.attrib, where) for each in track.iter("box")):
            if not box.outside:
                _add(boxes, box.frame, (box.xtl, box.ytl, box.xbr, box.ybr), where)
        tracks += [Track(track.get("label", ""), boxes)] * bool(boxes)
    stated = {part.tag: part.text for part in root.iterfind(".//original_size/*")}
    size = typed(TypeAdapter(_Size), stated, f"{file}: original_size") if stated else None
    yield Tracked(tracks, size=(size.width, size.height) if size else None)


class _CocoVideo(Annotation):
    id: str
    name: str = Field(validation_alias=AliasChoices("file_name", "name"))
    width: PositiveFloat | None = None
    height: PositiveFloat | None = None


class _CocoImage(Annotation):
    id: str
    video_id: str
    frame: NonNegativeInt = Field(validation_alias=AliasChoices("frame_index", "frame_id"))


class _CocoBox(Annotation):
    image_id: str
    track: str = Field(validation_alias=AliasChoices("track_id", "instance_id"))
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    category_id: str | None = None
    iscrowd: bool = False


class _Category(Annotation):
    id: str
    name: str


class _Coco(Annotation):
    videos: list[_CocoVideo]
    images: list[_CocoImage]
    annotations: list[_CocoBox]
    categories: list[_Category] = Field(default_factory=list)


def _coco(file: Path) -> Iterator[Tracked]:
    coco = read_document(file, _Coco)
    images, names = {x.id: x for x in coco.images}, {x.id: x.name for x in coco.categories}
    tracks: dict[str, dict[str, Track]] = {video.id: {} for video in coco.videos}
    for number, box in enumerate(coco.annotations):
        where = f"{file}: annotations.{number}"
        if not (image := images.get(box.image_id)) or image.video_id not in tracks:
            raise InputError(f"{where}: names an image or a video that the file does not list")
        if not box.iscrowd:
            new = Track(names.get(box.category_id or "", ""), {})
            track = tracks[image.video_id].setdefault(box.track, new)
            _add(track.boxes, image.frame, _corners(*box.bbox), where)
    for video in coco.videos:
        size = (video.width, video.height) if video.width and video.height else None
        yield Tracked(list(tracks[video.id].values()), video.name, size)
