"""A tracked thing on the video's own frames, with a box in each frame between two labelled ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from motionlens.datasets.clip_lists.track_clips.readings import Floats, Placing, Timing
from motionlens.datasets.clip_lists.track_files.contents import PARTLY_HIDDEN, Track, Tracked
from motionlens.motion.directions import STEPS
from motionlens.motion.spans import Move

_LONGEST_GAP = 1.1  # seconds without a box, after which a thing is taken to have left
_LONGEST_STRIDE = 3.1  # seconds between the labelled frames of a file that labels only some


class Thing(NamedTuple):
    """An unbroken part of a track. Its arrays have a row for each frame from `first` on."""

    name: str
    first: int
    labelled: list[int]  # the frames whose boxes are the file's own
    boxes: Floats  # as fractions of the frame, which they may overrun
    visibility: Floats
    is_ignored: NDArray[np.bool_]

    @property
    def last(self) -> int:
        return self.first + len(self.boxes) - 1

    def rows(self, first: int, last: int) -> slice:
        """Return the rows of those frames from `first` to `last` that the thing is in."""
        return slice(max(0, first - self.first), max(0, last - self.first + 1))


class Span(NamedTuple):
    """Some consecutive moves of a thing, which go one way."""

    thing: Thing
    direction: str
    moves: Sequence[Move]

    @property
    def first(self) -> int:
        return self.moves[0].first

    @property
    def last(self) -> int:
        return self.moves[-1].last

    @property
    def rows(self) -> slice:
        return self.thing.rows(self.first, self.last)

    @property
    def travel(self) -> complex:
        return sum((move.step for move in self.moves), 0j)

    @property
    def way(self) -> complex:
        step = complex(*STEPS[self.direction])
        return step / abs(step)


def things_of(tracked: Tracked, timing: Timing, placing: Placing) -> list[Thing]:
    apart = np.diff(timing.clock[sorted(set(timing.indices.values()))])
    stride = min(1.1 * np.median(apart), _LONGEST_STRIDE) if len(apart) else 0
    longest = max(_LONGEST_GAP, stride)
    return [x for track in tracked.tracks for x in _unbroken(track, timing, placing, longest)]


def _unbroken(track: Track, timing: Timing, placing: Placing, longest: float) -> Iterator[Thing]:
    found = {timing.indices[at]: x for at, x in track.sightings.items() if at in timing.indices}
    frames = np.array(sorted(found), int)
    gaps = np.flatnonzero(np.diff(timing.clock[frames]) > longest) + 1
    for labelled in filter(len, np.split(frames, gaps)):
        stated = np.array([[*found[at].box, *found[at][1:]] for at in labelled], float)
        stated[:, :4] = placing.shown(stated[:, :4])
        every = np.arange(labelled[0], labelled[-1] + 1)
        filled = np.stack([np.interp(every, labelled, column) for column in stated.T], axis=1)
        boxes, visibility = filled[:, :4], filled[:, 4]
        if len(steps := np.diff(labelled)):
            # Where a track lacks its usual boxes, the thing was lost or out of sight.
            is_lost = np.repeat(steps > 2 * np.median(steps), steps)
            is_lost[labelled[:-1] - labelled[0]] = False
            visibility[:-1][is_lost] = np.minimum(visibility[:-1][is_lost], PARTLY_HIDDEN)
        first = int(labelled[0])
        yield Thing(track.name, first, labelled.tolist(), boxes, visibility, filled[:, 5] > 0)


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides_of(size: NDArray[np.int_]) -> Floats:
    """Return a frame's width and height in the unit of a Move, by which its area is 1."""
    return np.asarray(size / size.prod() ** 0.5)


def places_of(boxes: Floats, size: NDArray[np.int_]) -> NDArray[np.complex128]:
    """Return the centres of boxes as x + iy, in the unit of a Move."""
    return np.asarray((centres(boxes) * sides_of(size)) @ np.array([1, 1j]))


def areas_within(boxes: Floats, region: Floats) -> Floats:
    """Return the area of each box that lies in a region."""
    sides = np.minimum(boxes[..., 2:], region[2:]) - np.maximum(boxes[..., :2], region[:2])
    return np.asarray(np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0))


def in_view(thing: Thing) -> NDArray[np.bool_]:
    """Say for each of its frames whether half of a thing can be seen."""
    middles, boxes = centres(thing.boxes), thing.boxes
    is_inside = ((middles >= 0) & (middles <= 1)).all(axis=1)
    is_inside &= ((boxes[:, 2:] > 0) & (boxes[:, :2] < 1)).all(axis=1)
    return np.asarray(is_inside & (thing.visibility >= 0.5))
