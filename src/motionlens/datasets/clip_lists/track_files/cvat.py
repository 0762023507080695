"""The XML that CVAT exports for video."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from pydantic import FiniteFloat, NonNegativeInt, PositiveInt, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.datasets.annotations import Annotation, read_any_text, typed
from motionlens.datasets.clip_lists.track_files.contents import (
    PARTLY_HIDDEN,
    Corners,
    Sighting,
    Track,
    Tracked,
    corners,
)


class _Shape(Annotation):
    frame: NonNegativeInt
    outside: bool = False
    occluded: bool = False
    rotation: FiniteFloat = 0  # degrees


class _Size(Annotation):
    width: PositiveInt
    height: PositiveInt


class _Selection(Annotation):
    start_frame: NonNegativeInt
    stop_frame: NonNegativeInt
    step: PositiveInt = 1


_SHAPE, _NUMBERS = TypeAdapter(_Shape), TypeAdapter(dict[str, FiniteFloat])
_GEOMETRY = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "ellipse": ("cx", "cy", "rx", "ry"),
    "mask": ("left", "top", "width", "height"),
    "cuboid": [f"{axis}{at}{face}" for face in "12" for at in ("tl", "br") for axis in "xy"],
}


def read_cvat(file: Path) -> list[Tracked]:
    if "<!DOCTYPE" in (text := read_any_text(file)):  # whose entities could be of any size
        raise InputError(f"{file}: has a DOCTYPE, which CVAT does not write")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{file}: is not XML ({error})") from error
    tasks = {track.get("task_id") for track in root.iter("track")}
    if len(tasks) > 1 or len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(f"{file}: has the tracks of several videos; export each task by itself")
    tracks = [_track(each, f"{file}: track {each.get('id')}") for each in root.iter("track")]
    stated = {part.tag: part.text for part in root.iterfind(".//original_size/*")}
    size = typed(TypeAdapter(_Size), stated, f"{file}: original_size") if stated else None
    return [
        Tracked(
            [track for track in tracks if track.sightings],
            size=(size.width, size.height) if size else None,
            selection=_selection(root, f"{file}: meta"),
        )
    ]


def _selection(root: Element, where: str) -> range | None:
    stated = {x: root.findtext(f"meta//{x}") for x in ("start_frame", "stop_frame")}
    if not all(stated.values()):
        return None
    if step := re.search(r"step\s*=\s*(\d+)", root.findtext("meta//frame_filter") or ""):
        stated["step"] = step[1]
    taken = typed(TypeAdapter(_Selection), stated, where)
    return range(taken.start_frame, taken.stop_frame + 1, taken.step) or None


def _track(element: Element, where: str) -> Track:
    track = Track(element.get("label", ""), {})
    for each in element.iterfind("*[@frame]"):
        shape = typed(_SHAPE, each.attrib, where)
        if not shape.outside and (box := _bounds(each, where)):
            # CVAT keeps these two attributes of the boxes that it imports from MOT.
            notes = {x.get("name"): (x.text or "").strip().lower() for x in each.iter("attribute")}
            visibility = PARTLY_HIDDEN if shape.occluded else 1
            if re.fullmatch(r"0(\.\d+)?", notes.get("visibility", "")):
                visibility = float(notes["visibility"])
            is_ignored = notes.get("ignored") == "true"
            sighting = Sighting(_turned(box, shape.rotation), visibility, is_ignored)
            track.add(shape.frame, sighting, where)
    return track


def _bounds(shape: Element, where: str) -> Corners | None:
    """Return the box around a shape of any kind, or None if it has no point in view."""
    if shape.tag in _GEOMETRY:
        stated = {name: shape.get(name) for name in _GEOMETRY[shape.tag]}
    else:  # a polygon, a line, points, or a skeleton of points
        listed = (x.get("points", "") for x in shape.iter() if x.get("outside") != "1")
        cells = filter(None, re.split(r"[,;\s]+", " ".join(listed)))
        stated = {f"points.{index}": cell for index, cell in enumerate(cells)}
    match shape.tag, list(typed(_NUMBERS, stated, where).values()):
        case "box", [left, top, right, bottom]:
            return left, top, right, bottom
        case "ellipse", [x, y, x_radius, y_radius]:
            return x - x_radius, y - y_radius, x + x_radius, y + y_radius
        case "mask", [left, top, width, height]:
            return corners(left, top, width, height)
        case _, numbers if len(numbers) > 1:
            xs, ys = numbers[::2], numbers[1::2]
            return min(xs), min(ys), max(xs), max(ys)
    return None


def _turned(box: Corners, degrees: float) -> Corners:
    """Return the upright box around one that is turned about its centre."""
    if not degrees:
        return box
    cos, sin = abs(np.cos(np.radians(degrees))), abs(np.sin(np.radians(degrees)))
    width, height = box[2] - box[0], box[3] - box[1]
    width, height = width * cos + height * sin, width * sin + height * cos
    return corners((box[0] + box[2] - width) / 2, (box[1] + box[3] - height) / 2, width, height)
