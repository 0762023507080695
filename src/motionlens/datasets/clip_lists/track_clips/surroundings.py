"""What the pictures add to the tracks: the camera's motion, and things that have no track."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.datasets.clip_lists.track_clips.footage import Footage, changed
from motionlens.datasets.clip_lists.track_clips.readings import Floats
from motionlens.datasets.clip_lists.track_clips.things import Thing
from motionlens.video.timeline import Pixels

STEP_SECONDS = 0.19  # the shortest step. Over less, the jitter of a box outweighs its motion

_CORNERS, _SPACING, _WINDOW = 600, 8, 15  # how many are followed; and pixels of a small frame
_LOST = 1  # pixels by which a corner that is followed there and back may miss its start
_FEWEST, _LEAST_SPREAD = 12, 0.5  # corners that show the camera, and their share of a side


class Step(NamedTuple):
    """The motion between two frames. Places and speeds are x + iy, in sides of the frame."""

    first: int
    last: int
    drift: complex  # the background's velocity at the place 0
    strain: complex  # what a place adds to it, by the camera's zoom and roll
    places: NDArray[np.complex128]  # of the corners that do not move with the background
    velocities: NDArray[np.complex128]
    corner_area: float  # the share of the frame that one corner stands for
    unmoved: set[int]  # the `id` of each thing in whose box nothing changes, as it does elsewhere

    def camera(self, place: NDArray[np.complex128]) -> NDArray[np.complex128]:
        return self.drift + self.strain * place


class Surroundings:
    """Measures each step of a video when it is first asked for. Ask in order of time."""

    def __init__(
        self, footage: Footage, things: Sequence[Thing], clock: Floats, are_shown: bool
    ) -> None:
        """Unless the things `are_shown` by the pictures, an empty box says nothing of its own."""
        self._things, self._clock, self._are_shown = things, clock, are_shown
        self._ends = np.array([(x.first, x.last) for x in things]).reshape(-1, 2)
        frames = [0]
        for frame, time in enumerate(clock):
            if time - clock[frames[-1]] >= STEP_SECONDS:
                frames.append(frame)
        self._frames = frames
        self._small, self._step = lru_cache(2)(footage.small), cache(self._measure)

    def things(self, first: int, last: int) -> list[Thing]:
        """List the tracked things that are in any of these frames."""
        is_there = (self._ends[:, 0] <= last) & (self._ends[:, 1] >= first)
        return [self._things[at] for at in np.flatnonzero(is_there).tolist()]

    def steps(self, first: int, last: int) -> list[Step]:
        """List the steps that overlap these frames."""
        start = bisect_right(self._frames, first) - 1
        stop = min(bisect_left(self._frames, last), len(self._frames) - 1)
        return [self._step(at) for at in range(start, stop)]

    def _measure(self, number: int) -> Step:
        first, last = self._frames[number : number + 2]
        pair = self._small(first), self._small(last)
        before, after = map(_grey, pair)
        change, unmoved = changed(*pair), set()
        size = np.array(before.shape[::-1])
        mask = np.full(before.shape, 255, np.uint8)
        for thing in self.things(first, last):
            boxes = thing.boxes[thing.rows(first, last)]
            low, high = boxes[:, :2].min(axis=0) * size, boxes[:, 2:].max(axis=0) * size
            edges = np.clip([low - _SPACING, high + _SPACING], 0, size).astype(int)
            region = slice(*edges[:, 1]), slice(*edges[:, 0])
            mask[region] = 0
            if not change[region].any():
                unmoved.add(id(thing))
        starts, ends = _followed(before, after, mask)
        side, seconds = float(size.prod() ** 0.5), self._clock[last] - self._clock[first]
        drift, strain = _camera(starts, ends, size)
        places, shifts = (np.asarray(x @ [1, 1j], np.complex128) for x in (starts, ends - starts))
        is_own = np.abs(shifts - drift - strain * places) > 2 * _LOST
        return Step(
            first,
            last,
            drift=drift / side / seconds,
            strain=strain / seconds,
            places=places[is_own] / side,
            velocities=shifts[is_own] / side / seconds,
            corner_area=2 * _SPACING**2 / side**2,  # corners lie further apart than they may
            unmoved=unmoved if self._are_shown and change.any() else set(),
        )


def camera_between(before: Pixels, after: Pixels) -> tuple[complex, complex]:
    """Return the drift and the strain of the background between two frames, in their pixels."""
    everywhere = np.full(before.shape[:2], 255, np.uint8)
    starts, ends = _followed(_grey(before), _grey(after), everywhere)
    return _camera(starts, ends, np.array(before.shape[1::-1]))


def _grey(frame: Pixels) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), np.uint8)


def _followed(
    before: NDArray[np.uint8], after: NDArray[np.uint8], mask: NDArray[np.uint8]
) -> tuple[Floats, Floats]:
    """Find corners within the mask, and return where they are in each of the two frames."""
    starts = cv2.goodFeaturesToTrack(before, _CORNERS, 0.01, _SPACING, mask=mask)
    if starts is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    window = _WINDOW, _WINDOW
    ends, there, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, starts.copy(), winSize=window)
    again, back, _ = cv2.calcOpticalFlowPyrLK(after, before, ends, ends.copy(), winSize=window)
    is_kept = np.logical_and(there, back).ravel()
    is_kept &= np.linalg.norm(again - starts, axis=-1).ravel() <= _LOST
    return starts.reshape(-1, 2)[is_kept].astype(float), ends.reshape(-1, 2)[is_kept].astype(float)


def _camera(starts: Floats, ends: Floats, size: NDArray[np.int_]) -> tuple[complex, complex]:
    """Fit the drift and the strain that most corners share. Without such corners there is none."""
    if len(starts) >= _FEWEST:
        matrix, agrees = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=_LOST)
        shared = starts[agrees.ravel() > 0]
        if len(shared) >= _FEWEST and (np.ptp(shared, axis=0) >= _LEAST_SPREAD * size).any():
            return complex(*matrix[:, 2]), complex(*matrix[:, 0]) - 1
    return 0, 0
