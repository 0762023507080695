"""Measuring how much else moves in a crop, beside the thing that a clip is about.

A viewer may take any moving thing for the one that the question means. So a crop may hold things
that stand still and things that go the same way, and little of any others, which are its rivals.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from motionlens.datasets.clip_lists.track_clips.readings import Floats
from motionlens.datasets.clip_lists.track_clips.surroundings import STEP_SECONDS, Step
from motionlens.datasets.clip_lists.track_clips.things import (
    Span,
    Thing,
    areas_within,
    places_of,
    sides_of,
)

SAME_WAY = np.radians(22.5)  # within it, the label is the nearest of the eight directions

_STRAIGHT = 0.7  # of the length of a path, from its start to its end
_AT_REST, _SLOW = 0.02, 0.2  # a still thing stays within this of the frame, and of the travel
_RIVAL_SHARE, _RIVAL_PEAK = 0.25, 0.5  # of the thing's area: on average, and in any one frame


class Crowd:
    """The things in a span's frames. Arrays go by thing and frame, and the span's own is first."""

    def __init__(
        self, span: Span, others: Sequence[Thing], clock: Floats, size: NDArray[np.int_]
    ) -> None:
        things, frames = [span.thing, *others], np.arange(span.first, span.last + 1)
        self._first, self._clock, self._size = span.first, clock, size
        self._ends = np.array([(x.first, x.last) for x in things])
        # Before a thing comes and after it leaves, its box stays put and counts for nothing.
        rows = np.clip(frames, self._ends[:, :1], self._ends[:, 1:])
        is_there, rows = rows == frames, rows - self._ends[:, :1]
        boxes = np.array([x.boxes[at] for x, at in zip(things, rows, strict=True)])
        visibility = np.array([x.visibility[at] for x, at in zip(things, rows, strict=True)])
        pad = np.maximum(0, 1 / size - (boxes[..., 2:] - boxes[..., :2])) / 2  # a point is a pixel
        self._boxes = boxes + np.concatenate([-pad, pad], axis=-1)
        self._seen = is_there * np.minimum(1, 2 * visibility)  # half in view counts as whole
        self._places = places_of(boxes, size)

    def are_still(self, part: Span) -> NDArray[np.bool_]:
        """Say of each other thing whether it stands still during a part, or is not there."""
        ends = self._ends[1:]
        frames = np.minimum(ends[:, 1], part.last) - np.maximum(ends[:, 0], part.first) + 1
        presence = frames / (part.last - part.first + 1)
        reach = min(_AT_REST, _SLOW * abs(part.travel)) * presence
        extents = np.ptp(self._boxes[1:, self._during(part)], axis=1)
        stays = (extents * np.tile(sides_of(self._size), 2)).max(axis=1) <= reach
        # A lone box says nothing of its thing's motion.
        is_known = (np.diff(self._clock[ends])[:, 0] >= STEP_SECONDS) & (frames > 1)
        return np.asarray((frames < 1) | (stays & is_known))

    def crowdings(self, part: Span, crops: Sequence[Floats], steps: Sequence[Step]) -> list[float]:
        """Measure the rivals in each crop, with those that have no track. Up to 1 is harmless."""
        speed = abs(part.travel) / (self._clock[part.last] - self._clock[part.first])
        weights, during, found = self._weights(part, speed), self._during(part), []
        for crop in crops:
            areas = areas_within(self._boxes[:, during], crop) * self._seen[:, during]
            rivals = weights @ areas[1:] + self._untracked(part, crop, steps, speed)
            worst = max(rivals.mean() / _RIVAL_SHARE, rivals.max() / _RIVAL_PEAK)
            found.append(float(worst / areas[0].mean()))
        return found

    def _weights(self, part: Span, speed: float) -> Floats:
        """Weigh each other thing's area: 0 if it is no rival, and over 1 if it is a faster one."""
        knots = np.array([part.first, *(move.last for move in part.moves)]) - self._first
        places = self._places[1:, knots]
        lengths, travels = np.abs(np.diff(places)).sum(axis=1), places[:, -1] - places[:, 0]
        seconds = np.diff(self._clock[np.clip(self._ends[1:], part.first, part.last)])[:, 0]
        goes_along = (np.abs(travels) > _STRAIGHT * lengths) & (seconds >= STEP_SECONDS)
        goes_along &= np.abs(np.angle(travels / part.way)) <= SAME_WAY
        weights = np.maximum(1, lengths / np.maximum(seconds, STEP_SECONDS) / speed)
        return np.where(goes_along | self.are_still(part), 0, weights)

    def _untracked(self, part: Span, crop: Floats, steps: Sequence[Step], speed: float) -> Floats:
        """Estimate for each frame the area of the rivals that have no box."""
        areas = np.zeros(part.last - part.first + 1)
        for step in (x for x in steps if len(x.places)):
            points = np.stack([step.places.real, step.places.imag], axis=1) / sides_of(self._size)
            is_rival = ((points >= crop[:2]) & (points <= crop[2:])).all(axis=1)
            is_rival &= np.abs(step.velocities - step.camera(step.places)) > _SLOW * speed
            is_rival &= np.abs(np.angle(step.velocities / part.way)) > 2 * SAME_WAY
            during = slice(max(0, step.first - part.first), step.last - part.first)
            areas[during] += is_rival.sum() * step.corner_area
        return areas

    def _during(self, part: Span) -> slice:
        return slice(part.first - self._first, part.last - self._first + 1)
