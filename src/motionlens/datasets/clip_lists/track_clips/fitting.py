"""Laying tracks on their video. The pictures settle what the file leaves open, and check it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from motionlens.core.errors import InputError
from motionlens.datasets.clip_lists.track_clips.footage import CHANGE, Footage, changed
from motionlens.datasets.clip_lists.track_clips.readings import (
    STATE_THE_SIZE,
    Floats,
    Placing,
    Timing,
    placings,
    timings,
)
from motionlens.datasets.clip_lists.track_clips.things import Thing, centres, in_view, things_of
from motionlens.datasets.clip_lists.track_files.contents import Tracked
from motionlens.video.clip import sample_evenly
from motionlens.video.timeline import Pixels

_PROBES, _PROBE_SECONDS = 24, 0.4
_LEAST_SHIFT = 0.02  # of the frame, for a box to be probed
_NOTHING, _LITTLE = 0.01, 0.1  # shares of a box's pixels that change
_MOST_UNMOVED = 1 / 3  # of the probes, since a tracker's box may drift off its thing
_FOLLOWS, _LEAD = 0.1, 0.2  # a score that shows a reading to be right, by itself or over the next


class Fitted(NamedTuple):
    things: list[Thing]
    clock: Floats


class _Probe(NamedTuple):
    """A box that moves between two frames."""

    first: int
    last: int
    box: Floats
    shift: Floats


class _Reading(NamedTuple):
    timing: Timing
    placing: Placing
    things: list[Thing]
    probes: list[_Probe]


def fit(tracked: Tracked, footage: Footage) -> Fitted:
    """Return the tracks on the video's frames, or raise an InputError if they are not its own."""
    readings = []
    for timing, placing in product(timings(tracked, footage), placings(tracked, footage)):
        things = things_of(tracked, timing, placing)
        probes = [x for thing in things for x in _probes(thing, timing.clock)]
        chosen = sample_evenly(len(probes), min(len(probes), _PROBES))
        readings.append(_Reading(timing, placing, things, [probes[at] for at in chosen]))
    wanted = {at for x in readings for probe in x.probes for at in (probe.first, probe.last)}
    frames = {at: footage.small(at) for at in sorted(wanted)}
    reading = _likeliest(readings, frames, footage) if frames else readings[0]
    _require_motion(reading.probes, frames, footage)
    return Fitted(reading.things, reading.timing.clock)


def _probes(thing: Thing, clock: Floats) -> Iterator[_Probe]:
    is_seen, middles, first = in_view(thing), centres(thing.boxes), thing.first
    for last in thing.labelled:
        if clock[last] - clock[first] >= _PROBE_SECONDS:
            start, end = first - thing.first, last - thing.first
            shift = middles[end] - middles[start]
            if is_seen[start] and is_seen[end] and np.abs(shift).max() >= _LEAST_SHIFT:
                yield _Probe(first, last, thing.boxes[start], shift)
                first = last
            elif clock[last] - clock[first] >= 3 * _PROBE_SECONDS or not is_seen[start]:
                first = last


def _likeliest(
    readings: Sequence[_Reading], frames: Mapping[int, Pixels], footage: Footage
) -> _Reading:
    is_doubtful = readings[0].placing.is_doubtful
    if len(readings) == 1 and not is_doubtful:
        return readings[0]
    scores = [np.mean([_score(x, frames) for x in each.probes] or [0]) for each in readings]
    *others, best = sorted(scores)
    if best >= _FOLLOWS or (not is_doubtful and best > -_FOLLOWS and best >= others[-1] + _LEAD):
        return readings[scores.index(best)]
    if is_doubtful:
        shown = "{} x {}".format(*footage.size)
        raise InputError(
            f"has boxes outside {footage.path}'s {shown}, and the others follow nothing in its "
            f"pictures; {STATE_THE_SIZE}"
        )
    if len(ways := dict.fromkeys(x.placing.words for x in readings)) > 1:
        doubt = f"its boxes may be on the frames of {footage.path} {', or '.join(ways)}"
        advice = f"{STATE_THE_SIZE}, or give a folder of the frames that were labelled"
    else:
        ways = dict.fromkeys(x.timing.words for x in readings)
        doubt = f"its frames may match those of {footage.path} {', or '.join(ways)}"
        advice = "give exactly the frames that were labelled"
    raise InputError(f"{doubt}, and the pictures do not show which; {advice}")


def _score(probe: _Probe, frames: Mapping[int, Pixels]) -> float:
    """Say whether a box's content goes with the box, at up to 1, or stays behind, down to -1."""
    before, after = _equally_exposed(probe, frames)
    stays = _differences(before, after, probe.box, np.zeros(2)).mean()
    follows = _differences(before, after, probe.box, probe.shift).mean()
    return float((stays - follows) / (stays + follows + CHANGE))


def _require_motion(
    probes: Sequence[_Probe], frames: Mapping[int, Pixels], footage: Footage
) -> None:
    """Refuse boxes that move over parts of the picture in which nothing happens.

    Frames that change nowhere at all say nothing of where the boxes belong.
    """
    unmoved = sum(_is_unmoved(probe, frames) for probe in probes)
    if unmoved > _MOST_UNMOVED * len(probes):
        spread = [footage.small(at) for at in sample_evenly(len(footage), _PROBES)]
        if any(changed(spread[0], frame).any() for frame in spread):
            raise InputError(
                f"in {unmoved} of {len(probes)} places where a box moves, nothing moves in "
                f"{footage.path}; the tracks are for another size, frame rate or first frame, or "
                "for another video"
            )


def _is_unmoved(probe: _Probe, frames: Mapping[int, Pixels]) -> bool:
    before, after = _equally_exposed(probe, frames)
    ends = probe.box, probe.box + np.tile(probe.shift, 2)
    shares = [np.mean(_differences(before, after, box, np.zeros(2)) > CHANGE) for box in ends]
    if max(shares) < _NOTHING:
        return True
    return bool(min(shares) < _LITTLE and _score(probe, frames) < -_LEAD)


def _equally_exposed(probe: _Probe, frames: Mapping[int, Pixels]) -> tuple[Pixels, Pixels]:
    """Return a probe's two frames, without the change of a camera that adjusts its exposure."""
    before, after = frames[probe.first], frames[probe.last]
    gain = np.median((before[::8, ::8] + 1.0) / (after[::8, ::8] + 1.0), axis=(0, 1))
    return before, (after * gain).round().clip(0, 255).astype(np.uint8)


def _differences(before: Pixels, after: Pixels, box: Floats, shift: Floats) -> Floats:
    """Compare a box of one frame with the shifted box of another, pixel by pixel."""
    size = np.array(before.shape[1::-1])
    step = np.round(shift * size).astype(int)
    low = np.maximum(np.floor(box[:2] * size).astype(int) - 1, np.maximum(0, -step))
    high = np.minimum(np.ceil(box[2:] * size).astype(int) + 1, np.minimum(size, size - step))
    if (high <= low).any():
        return np.zeros(1)
    (left, top), (right, bottom), (x, y) = low, high, step
    moved = after[top + y : bottom + y, left + x : right + x]
    return np.asarray(np.abs(before[top:bottom, left:right] - moved.astype(float)).max(axis=2))
