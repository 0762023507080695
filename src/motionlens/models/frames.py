"""Loading the distinct frames of some examples. A reversed clip adds none to its original's."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from motionlens.core.example import Example, by_clip
from motionlens.core.flow import CHANNELS
from motionlens.datasets.clips import load_clip, load_flow
from motionlens.video.flow import Field

Frames = NDArray[np.uint8]
Fuse = Callable[[Frames, bool], Frames]  # the backbone's


@dataclass(frozen=True)
class ShownClip:
    examples: list[Example]
    frames: tuple[int, ...]  # indices of the loaded frames; fewer than `times` if they are fused
    times: tuple[float, ...]
    frame_size: tuple[int, int]
    flow: Field | None = None  # around each of `times`, if it was asked for

    @property
    def is_video(self) -> bool:
        return len(self.times) > 1


@dataclass(frozen=True)
class LoadedFrames:
    frames: dict[str, Frames]  # by the digest of their pixels
    clips: list[ShownClip]


Questions = Sequence[Example] | LoadedFrames  # before or after their frames are loaded


def load_frames(examples: Questions, fuse: Fuse, flow_width: int = 0) -> LoadedFrames:
    if isinstance(examples, LoadedFrames):
        return examples
    frames: dict[str, Frames] = {}
    clips = []
    for group in by_clip(examples):
        clip = load_clip(group[0].source)
        fused = fuse(clip.frames, not group[0].source.limits_pixels)
        digests = [_digest(frame) for frame in fused]
        frames.update(zip(digests, fused, strict=True))
        indices = tuple(map(list(frames).index, digests))
        flow = load_flow(group[0].source, flow_width == len(CHANNELS)) if flow_width else None
        clips.append(ShownClip(group, indices, clip.times, clip.frame_size, flow))
    return LoadedFrames(frames, clips)


def load_ahead(
    groups: Iterable[Sequence[Example]], fuse: Fuse, flow_width: int = 0
) -> Iterator[LoadedFrames]:
    """Yield each group's frames, and decode or render the next group's while the model runs."""
    with ThreadPoolExecutor(1) as pool:
        loading = (pool.submit(load_frames, group, fuse, flow_width) for group in groups)
        for this, _ in pairwise(chain(loading, [None])):
            assert this
            yield this.result()


def _digest(frame: Frames) -> str:
    return hashlib.sha256(str(frame.shape).encode() + frame.tobytes()).hexdigest()[:32]
