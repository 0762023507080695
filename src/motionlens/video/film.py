"""Film: a clip's frames as optical flow reads them, small and more than a model is shown."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np

from motionlens.core.example import Box
from motionlens.core.flow import FLOW_FRAMES
from motionlens.video.reading import read_frames
from motionlens.video.timeline import Pixels

SIDE = 128  # pixels

_THINNEST = 32  # pixels: OpenCV needs room for its pyramid
_EVEN = FLOW_FRAMES // 2  # frames that are spread evenly; the rest go where something happens
_BLUR, _CHANGED = (5, 5), 12  # pixels, and levels of a colour


class Film(NamedTuple):
    frames: Sequence[Pixels]
    shown: Sequence[int]  # the index of each frame that is sampled for the model


def read_film(sampled: int, crop: Box | None = None, **where: Any) -> Film:
    """Read every frame of a short clip, and of a long one up to FLOW_FRAMES.

    The `sampled` ones that read_clip gives for `where` are among them.
    """
    frames: dict[float, Pixels] = {}

    def read(count: int, **span: Any) -> Iterator[float]:
        for still in read_frames(frames=count, **where | span):
            (time,) = still.times
            if time not in frames:
                frames[time] = shrink((still.cropped(crop) if crop else still).frames[0])
            yield time

    per_gap = max(1, (_EVEN - 1) // max(1, sampled - 1))
    times = list(read((sampled - 1) * per_gap + 1))
    if len(frames) == len(times):  # with no repeats, there may be more between them
        events = list(_events(times, frames))
        more = (FLOW_FRAMES - len(times)) // max(1, sum(len(event) - 1 for event in events))
        for event in events if more > 0 else ():
            list(read((len(event) - 1) * (more + 1) + 1, start=event[0], end=event[-1]))
    index = {time: at for at, time in enumerate(sorted(frames))}
    return Film([frames[time] for time in index], [index[time] for time in times[::per_gap]])


def shrink(frame: Pixels) -> Pixels:
    """Resize a frame to about SIDE x SIDE pixels, in its own proportions."""
    height, width = frame.shape[:2]
    sides = np.multiply((width, height), SIDE / (height * width) ** 0.5)
    size = sides.round().clip(_THINNEST, SIDE**2 / _THINNEST).astype(int).tolist()
    return np.asarray(cv2.resize(np.ascontiguousarray(frame), size, interpolation=cv2.INTER_AREA))


def _events(times: Sequence[float], frames: dict[float, Pixels]) -> Iterator[list[float]]:
    """Yield the times of each run of frames in which every one differs from the last."""

    def changes(gap: tuple[float, float]) -> bool:
        return bool(cv2.blur(cv2.absdiff(frames[gap[0]], frames[gap[1]]), _BLUR).max() > _CHANGED)

    for is_event, gaps in groupby(pairwise(times), changes):
        if is_event:
            yield sorted({time for gap in gaps for time in gap})
