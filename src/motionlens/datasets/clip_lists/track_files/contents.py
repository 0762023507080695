"""What a file of tracks holds, whatever its format."""

import re
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import NamedTuple

from motionlens.core.errors import InputError

Corners = tuple[float, float, float, float]  # x1, y1, x2, y2 in pixels

PARTLY_HIDDEN = 0.4  # the visibility of a thing that is hidden by an unknown amount


class Sighting(NamedTuple):
    """A thing in one frame."""

    box: Corners
    visibility: float = 1
    is_ignored: bool = False  # it gets no clip of its own, but it can disturb another's


class Track(NamedTuple):
    name: str  # of the thing; empty if the file has none
    sightings: dict[int, Sighting]  # by frame, from 0

    def add(self, frame: int, sighting: Sighting, where: str) -> None:
        left, top, right, bottom = sighting.box
        if not (left <= right and top <= bottom):
            raise InputError(f"{where}: its box has a negative size")
        if self.sightings.setdefault(frame, sighting).box != sighting.box:
            raise InputError(f"{where}: its track has another box in that frame")


@dataclass
class Tracked:
    """The tracks of one video, and what their file states about the frames that were labelled."""

    tracks: list[Track]
    video: str | None = None  # its path in a folder of videos
    size: tuple[float, float] | None = None
    fps: float | None = None
    length: int | None = None  # the number of frames in the whole video
    selection: range | None = None  # the frames that the labelling tool took from the video
    first_number: int = 0  # what the file calls frame 0
    pictures: dict[int, int] = field(default_factory=dict)  # the number in a frame's file name

    def frames(self) -> list[int]:
        """List the frames that have a box, in order."""
        return sorted({frame for track in self.tracks for frame in track.sightings})


def corners(left: float, top: float, width: float, height: float) -> Corners:
    return left, top, left + width, top + height


def picture_numbers(names: list[str]) -> list[int] | None:
    """Return the number of each picture, if their names differ in their last number alone."""
    found = [re.fullmatch(r"(.*?)(\d{1,15})(\D*)", PureWindowsPath(x).stem) for x in names]
    parts = [match.groups() for match in found if match]
    if len(parts) < len(names) or len({(before, after) for before, _, after in parts}) != 1:
        return None
    return [int(number) for _, number, _ in parts]
