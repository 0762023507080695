"""Finding whether anything moves in a video where its tracks have no box."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.datasets.clip_lists.track_clips.footage import CHANGE, Footage
from motionlens.datasets.clip_lists.track_clips.surroundings import camera_between
from motionlens.datasets.clip_lists.track_clips.things import Thing
from motionlens.video.clip import sample_evenly
from motionlens.video.timeline import Pixels

_FRAMES = 24  # that are compared, each with the next
_NOISE = 8  # times the median change, which neither noise nor a change of light reaches
_REDRAWN = 0.25  # of its contrast, by which a codec may change a still texture
_MARGIN = 4  # pixels of a small frame, around a box or a change
_PANNED = 2  # pixels of a small frame
_OVERLAY_AREA, _OVERLAY_CHANGES = 0.05, 2  # its largest share of the frame; its fewest changes


def moves_outside(things: Sequence[Thing], footage: Footage) -> bool:
    """Whether the camera moves, or a thing without a box. Noise, light and a clock do not count."""
    frames = {at: footage.small(at) for at in sample_evenly(len(footage), _FRAMES)}
    changes = []
    for first, last in pairwise(frames):
        if abs(camera_between(frames[first], frames[last])[0]) > _PANNED:
            return True
        changes.append(_changes(frames[first], frames[last]))
        for at in first, last:
            _erase_boxes(changes[-1], things, at)
    return bool(changes) and _travel(np.array(changes))


def _changes(before: Pixels, after: Pixels) -> NDArray[np.bool_]:
    """Mark the pixels that change by more than the frame's noise, and a codec's."""
    difference = before.astype(np.float32) - after
    noise = float(np.median(np.abs(difference).max(axis=2)))
    smooth = np.abs(cv2.blur(difference, (3, 3))).max(axis=2)
    near = np.ones((5, 5), np.uint8)
    contrasts = [cv2.morphologyEx(x, cv2.MORPH_GRADIENT, near).max(axis=2) for x in (before, after)]
    return np.asarray(smooth > max(CHANGE, _NOISE * noise) + _REDRAWN * np.min(contrasts, axis=0))


def _erase_boxes(marks: NDArray[np.bool_], things: Sequence[Thing], frame: int) -> None:
    size = np.array(marks.shape[::-1])
    for box in (x.boxes[frame - x.first] for x in things if x.first <= frame <= x.last):
        edges = np.clip([box[:2] * size - _MARGIN, box[2:] * size + _MARGIN], 0, size).astype(int)
        marks[slice(*edges[:, 1]), slice(*edges[:, 0])] = False


def _travel(changes: NDArray[np.bool_]) -> bool:
    """Whether some changes go from place to place. Those of an overlay recur in one small place."""
    around = np.ones((2 * _MARGIN + 1,) * 2, np.uint8)
    grown = np.array([cv2.dilate(x.astype(np.uint8), around) for x in changes])
    count, regions = cv2.connectedComponents(grown.max(axis=0))
    for number in range(1, count):
        within = grown[:, regions == number]
        times = within.any(axis=1).sum()
        recurs = times >= _OVERLAY_CHANGES and within.sum(axis=0).max() == times
        if not recurs or within.shape[1] > _OVERLAY_AREA * regions.size:
            return True
    return False
