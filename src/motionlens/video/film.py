"""Film: a clip's frames as optical flow reads them, small and more than a model is shown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from motionlens.core.flow import FLOW_FRAMES
from motionlens.video.clip import Clip
from motionlens.video.timeline import Pixels

SIDE = 128  # pixels

_THINNEST = 32  # pixels: OpenCV needs room for its pyramid


class Film(NamedTuple):
    frames: Sequence[Pixels]
    shown: Sequence[int]  # the index of each frame that is sampled for the model


def frames_to_read(sampled: int) -> int:
    """How many evenly spaced frames a film takes. The `sampled` ones are among them."""
    return (sampled - 1) * _per_gap(sampled) + 1


def film_of(stills: Iterable[Clip], sampled: int) -> Film:
    """Join `frames_to_read(sampled)` clips of one frame each, leaving out the repeats."""
    frames, indices, latest = list[Pixels](), [], None
    for still in stills:
        if still.times != latest:
            frames.append(shrink(still.frames[0]))
        indices.append(len(frames) - 1)
        latest = still.times
    return Film(frames, indices[:: _per_gap(sampled)])


def shrink(frame: Pixels) -> Pixels:
    """Resize a frame to about SIDE x SIDE pixels, in its own proportions."""
    height, width = frame.shape[:2]
    sides = np.multiply((width, height), SIDE / (height * width) ** 0.5)
    size = sides.round().clip(_THINNEST, SIDE**2 / _THINNEST).astype(int).tolist()
    return np.asarray(cv2.resize(np.ascontiguousarray(frame), size, interpolation=cv2.INTER_AREA))


def _per_gap(sampled: int) -> int:
    return max(1, (FLOW_FRAMES - 1) // max(1, sampled - 1))
