"""Choosing a span and a crop in which a viewer can give only one answer to "which way?"."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from motionlens.core.example import Box
from motionlens.datasets.clip_lists.track_clips.crowd import SAME_WAY, Crowd
from motionlens.datasets.clip_lists.track_clips.readings import Floats
from motionlens.datasets.clip_lists.track_clips.surroundings import STEP_SECONDS, Surroundings
from motionlens.datasets.clip_lists.track_clips.things import (
    Span,
    Thing,
    centres,
    in_view,
    places_of,
)
from motionlens.motion.directions import STEPS
from motionlens.motion.spans import Move, headings

_WHOLE = np.array([0.0, 0, 1, 1])
_WIDE_MARGIN, _TIGHT_MARGIN = 0.05, 0.005  # of the frame, around a crop
_LEAST_PIXELS, _LEAST_SHARE = 64, 0.15  # a crop's sides have the smaller of the two
_MOST_OBLONG = 3  # a model that squeezes a longer crop into a square bends the direction
_CLOSE_UP = 2  # a part of a span may travel so many times less, since its crop enlarges it
_OWN_LENGTHS = 0.4  # of its box, which a thing must travel in such a part
_SEEN_SHARE = 2 / 3  # of a span's frames, besides its first and last
_TRAILING_SHARE = 1 / 3  # of the centre's travel, which the box's slower edge must have too
_OWN_SHARE = 0.5  # of the travel, which the thing must have against its background too


class Dropped(Enum):
    """The rules that drop a span, in the order in which they are applied."""

    IGNORED = "the file marks its boxes to be ignored"
    HIDDEN = "the thing is hidden or outside the frame"
    RESHAPED = "its box grows or shrinks more than it moves"
    EMPTY = "nothing moves in its box"
    CAMERA = "the motion is the camera's"
    CROWDED = "other things move other ways in every crop of it"
    REPEATED = "another clip shows the same"


class Framed(NamedTuple):
    span: Span
    crop: Box | None


class Framer:
    """Finds the spans of one video's things, and frames each."""

    def __init__(self, surroundings: Surroundings, clock: Floats, size: tuple[int, int]) -> None:
        self._surroundings, self._clock, self._size = surroundings, clock, np.array(size)

    def spans(self, thing: Thing) -> Iterator[Span]:
        """Yield the spans in which a thing clearly goes one way, whatever else happens."""
        places, moves, first = places_of(thing.boxes, self._size), list[Move](), thing.first
        for last in thing.labelled:
            if (seconds := float(self._clock[last] - self._clock[first])) >= STEP_SECONDS:
                step = complex(places[last - thing.first] - places[first - thing.first])
                moves.append(Move(first, last, seconds, step))
                first = last
        index_of = {move.first: index for index, move in enumerate(moves)}
        for first, last, direction in headings(moves):
            yield Span(thing, direction, moves[index_of[first] : index_of.get(last)])

    def framed(self, span: Span) -> Framed | Dropped:
        """Frame the longest part of a span that passes every rule, or say which rule drops it."""
        failed, is_seen = {Dropped.IGNORED}, in_view(span.thing)
        others = [
            x for x in self._surroundings.things(span.first, span.last) if x is not span.thing
        ]
        widest = self._crop(span, 2 * _WIDE_MARGIN)  # which holds the crops of its parts
        nearby = [x for x in others if _enters(x, span, widest)]
        everyone, near = (Crowd(span, x, self._clock, self._size) for x in (others, nearby))
        for part in _parts(span):
            if fault := self._own_fault(part, is_seen[part.rows]):
                failed.add(fault)
                continue
            steps = self._surroundings.steps(part.first, part.last)
            is_alone = near.are_still(part).all() and everyone.are_still(part).all()
            if is_alone and not near.crowdings(part, [_WHOLE], steps)[0]:
                return Framed(part, None)
            crops = [self._crop(part, margin) for margin in (_WIDE_MARGIN, _TIGHT_MARGIN)]
            crowdings = near.crowdings(part, crops, steps)
            if min(crowdings) <= 1:
                left, top, right, bottom = crops[int(np.argmin(crowdings))].tolist()
                return Framed(part, (left, top, right, bottom))
            failed.add(Dropped.CROWDED)
        return next(rule for rule in reversed(Dropped) if rule in failed)

    def _own_fault(self, span: Span, is_seen: NDArray[np.bool_]) -> Dropped | None:
        """Apply the rules that no crop can mend."""
        boxes = span.thing.boxes[span.rows]
        if span.thing.is_ignored[span.rows].any():
            return Dropped.IGNORED
        if not (is_seen[0] and is_seen[-1] and is_seen.mean() >= _SEEN_SHARE):
            return Dropped.HIDDEN
        for axis in np.flatnonzero(STEPS[span.direction]):
            edges = boxes[[0, -1], axis::2]
            travels = (edges[1] - edges[0]) * STEPS[span.direction][axis]
            # The edge of a thing that enters or leaves the picture rests on the frame's border.
            is_free = ((edges > _TIGHT_MARGIN) & (edges < 1 - _TIGHT_MARGIN)).all(axis=0)
            if (travels[is_free] < _TRAILING_SHARE * travels.mean()).any():
                return Dropped.RESHAPED
        steps = self._surroundings.steps(span.first, span.last)
        if sum(id(span.thing) in step.unmoved for step in steps) > len(steps) / 2:
            return Dropped.EMPTY
        places, own = places_of(boxes, self._size), span.travel
        for step in steps:
            first, last = max(step.first, span.first), min(step.last, span.last)
            seconds = self._clock[last] - self._clock[first]
            own -= complex(step.camera(places[first - span.first]) * seconds)
        is_own = abs(own) >= _OWN_SHARE * abs(span.travel)
        return None if is_own and abs(np.angle(own / span.way)) <= 2 * SAME_WAY else Dropped.CAMERA

    def _crop(self, span: Span, margin: float) -> Floats:
        boxes = span.thing.boxes[span.rows]
        low, high = boxes[:, :2].min(axis=0) - margin, boxes[:, 2:].max(axis=0) + margin
        low, high = np.clip(low, 0, 1), np.clip(high, 0, 1)
        pixels = (high - low) * self._size
        least = max(
            min(_LEAST_PIXELS, _LEAST_SHARE * self._size.min()), pixels.max() / _MOST_OBLONG
        )
        sides = np.minimum(np.maximum(pixels, least) / self._size, 1)
        low = np.clip(low - (sides - (high - low)) / 2, 0, 1 - sides)
        return np.concatenate([low, low + sides]).round(3)


def _enters(other: Thing, span: Span, crop: Floats) -> bool:
    boxes = other.boxes[other.rows(span.first, span.last)]
    return bool(((boxes[:, :2] <= crop[2:]) & (boxes[:, 2:] >= crop[:2])).all(axis=1).any())


def _parts(span: Span) -> Iterator[Span]:
    """Yield a span, and then its parts that go the same way by themselves, the longest first."""
    yield span
    enlarged = [move._replace(step=_CLOSE_UP * move.step) for move in span.moves]
    for count in range(len(enlarged) - 1, 0, -1):
        for start in range(len(enlarged) - count + 1):
            part = span._replace(moves=span.moves[start : start + count])
            found = [tuple(x) for x in headings(enlarged[start : start + count])]
            if found == [(part.first, part.last, span.direction)] and _clears_itself(part):
                yield part


def _clears_itself(span: Span) -> bool:
    """Whether a thing travels far enough, for its own size, to be seen to move in a crop."""
    boxes, axes = span.thing.boxes[span.rows], np.flatnonzero(STEPS[span.direction])
    travel = np.abs(centres(boxes[-1]) - centres(boxes[0]))
    return bool((travel >= _OWN_LENGTHS * (boxes[:, 2:] - boxes[:, :2]).mean(axis=0))[axes].any())
