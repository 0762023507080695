"""Recordings that were joined byte to byte, as .ts files can be. Each part has its own clock."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import accumulate, pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple

from motionlens.core.errors import InputError
from motionlens.video.timeline import Frame, Pixels, Timeline
from motionlens.video.with_pyav import VideoFile, packets_of

_JUMP = 10  # seconds: FFmpeg too takes a longer gap for a new clock
_JITTER = 0.25  # seconds by which a clock that FFmpeg fills in may step back
_MOST_PARTS = 256


class Part(NamedTuple):
    first_byte: int
    seconds: float


def parts_of(path: Path) -> Sequence[Part]:
    """Split a stream wherever its clock goes back or jumps ahead."""
    return _parts(path, path.stat().st_ctime_ns)


@lru_cache(16)  # optical flow opens a file several times
def _parts(path: Path, changed: int) -> Sequence[Part]:
    starts, spans, latest = [0], [[inf, -inf]], None
    for packet in packets_of(path):
        step = 0 if latest is None else packet.decoded - latest
        if packet.byte and not -_JITTER <= step <= _JUMP + packet.duration:
            step = 0
            starts.append(packet.byte)
            spans.append([inf, -inf])
            if len(starts) > _MOST_PARTS:
                raise InputError(f"{path}: its clock jumps over {_MOST_PARTS} times")
        latest, (first, last) = packet.decoded, spans[-1]
        spans[-1] = [min(first, packet.shown), max(last, packet.shown + (packet.duration or step))]
    return [Part(at, last - first) for at, (first, last) in zip(starts, spans, strict=True)]


class Joined(Timeline):
    """A timeline that plays the parts one after another, as a player does."""

    def __init__(self, path: Path, parts: Sequence[Part]) -> None:
        self._path, self._closing = path, ExitStack()
        self._bytes = [*(part.first_byte for part in parts), path.stat().st_size]
        self._starts = [0, *accumulate(part.seconds for part in parts[:-1])]
        self._opened: dict[int, VideoFile] = {}

    def __exit__(self, *exception: object) -> None:
        self._closing.close()

    def around(self, time: float) -> tuple[Frame, Frame]:
        index = max(0, bisect_right(self._starts, time) - 1)
        before, after = self._around(index, time - self._starts[index])
        if before.time == after.time and index + 1 < len(self._starts):
            after = self._around(index + 1, 0)[0]
        return before, after

    def pixels(self, frame: Frame) -> Pixels:
        video, within_part = frame.handle
        return video.pixels(within_part)

    def check(self, start: float, end: float) -> None:
        for index, (first, last) in enumerate(pairwise([*self._starts, inf])):
            if first <= end and start < last:
                self._part(index).check(start - first, end - first)

    def _around(self, index: int, time: float) -> list[Frame]:
        video, start = self._part(index), self._starts[index]
        return [
            Frame(round(start + x.time, 6), round(start + x.until, 6), (video, x))
            for x in video.around(time)
        ]

    def _part(self, index: int) -> VideoFile:
        if index not in self._opened:
            part = VideoFile(self._path, (self._bytes[index], self._bytes[index + 1]))
            self._opened[index] = self._closing.enter_context(part)
        return self._opened[index]
