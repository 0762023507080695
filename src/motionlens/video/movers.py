"""Finding where in a video one thing moves, by optical flow."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from motionlens.motion.spans import Move, headings
from motionlens.video.film import shrink
from motionlens.video.flow import Step, steps_through
from motionlens.video.reading import every_frame
from motionlens.video.timeline import Pixels

_GAP = 0.095  # seconds between the frames that are looked at: about ten a second
_AT_ONCE, _STRIDE = 20, 2  # steps that are measured together, and frames in a step at most
_SLOWEST = 0.2  # pixels a step
_SMALLEST, _LARGEST = 0.003, 0.5  # of the frame
_NEAR = np.ones((7, 7), np.uint8)  # parts that are so near are one thing
_MAIN_SHARE, _COHERENCE = 0.8, 0.8  # of all motion that is that thing's, and that goes one way
_CUT_SIDE, _CUT_LEVELS, _CUT_SHARE = 16, 20, 0.5  # at a cut, so much of a thumbnail changes so much


def moving_spans(file: Path) -> Iterator[tuple[float, float, str]]:
    """Yield the start, the end and the direction of each span in which one thing clearly moves."""
    times: list[float] = []
    moves = chain.from_iterable(_moves(*part, times) for part in _parts(file, times))
    for first, last, direction in headings(moves):
        yield times[first], times[last], direction


def _parts(file: Path, times: list[float]) -> Iterator[tuple[int, list[Pixels]]]:
    """Yield a few frames of one shot at a time, after the first's number. Fill in their `times`."""
    frames: list[Pixels] = []
    for time, read in every_frame(file):
        if times and time < times[-1] + _GAP:
            continue
        frame = shrink(read())
        is_cut = bool(frames) and _is_cut(frames[-1], frame)
        if is_cut or len(frames) > _AT_ONCE:
            yield len(times) - len(frames), frames
            frames = [] if is_cut else frames[-1:]
        frames.append(frame)
        times.append(time)
    yield len(times) - len(frames), frames


def _is_cut(before: Pixels, after: Pixels) -> bool:
    size = _CUT_SIDE, _CUT_SIDE
    one, other = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (before, after))
    changed = cv2.absdiff(one, other).max(axis=-1) > _CUT_LEVELS
    return before.shape != after.shape or bool(changed.mean() > _CUT_SHARE)


def _moves(offset: int, frames: list[Pixels], times: list[float]) -> Iterator[Move]:
    last = offset
    for step in steps_through(frames, _STRIDE) if len(frames) > 1 else ():
        first, last, side = last, last + step.frames, step.evidence.size**0.5
        if vector := _of_one_thing(step):
            camera = complex(*step.camera) / side
            yield Move(first, last, times[last] - times[first], vector / side, camera)


def _of_one_thing(step: Step) -> complex:
    """Return the motion in pixels if it is of one thing that goes one way, and else 0."""
    speeds = np.linalg.norm(step.flow, axis=-1)
    moving = speeds > _SLOWEST
    if not _SMALLEST < moving.mean() < _LARGEST:
        return 0
    _, things = cv2.connectedComponents(cv2.dilate(moving.astype(np.uint8), _NEAR))
    motion = np.bincount(things[moving], speeds[moving])
    main = moving & (things == motion.argmax())
    total = complex(*step.flow[main].sum(axis=0))
    if motion.max() < _MAIN_SHARE * motion.sum() or abs(total) < _COHERENCE * motion.max():
        return 0
    return total / float(step.evidence[main].sum())
