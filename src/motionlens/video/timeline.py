"""Timeline: frames that can be looked up by their time. Each decoder provides one."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

MAX_PIXELS = 8192 * 8192  # in a frame

Pixels = NDArray[np.uint8]  # (H, W, 3)


class Frame(NamedTuple):
    time: float  # seconds from the first frame
    until: float  # when it leaves the screen
    handle: Any  # what its timeline needs to give the pixels


class Timeline(ABC):
    @abstractmethod
    def around(self, time: float) -> tuple[Frame, Frame]:
        """Find the last frame at or before `time`, and the next. Past an end, that end twice."""

    @abstractmethod
    def pixels(self, frame: Frame) -> Pixels: ...

    def check(self, start: float, end: float) -> None:  # noqa: B027 (most have nothing to add)
        """Raise InputError if a frame of this span is damaged. It is quicker than reading all."""

    def nearest(self, time: float) -> Frame:
        before, after = self.around(time)
        # The margin settles a tie alike in every container, however finely it stores times.
        return before if time - before.time <= 0.51 * (after.time - before.time) else after

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:  # noqa: B027 (only some hold a file open)
        pass


class Listed(Timeline):
    """Frames whose times are all known: `edges` holds them, and then the end of the last."""

    def __init__(self, edges: Sequence[float], read: Callable[[int], Pixels]) -> None:
        self._edges, self._read = edges, read

    def around(self, time: float) -> tuple[Frame, Frame]:
        following = bisect_right(self._edges, time)
        return self._frame(following - 1), self._frame(following)

    def pixels(self, frame: Frame) -> Pixels:
        return self._read(frame.handle)

    def _frame(self, index: int) -> Frame:
        index = min(max(index, 0), len(self._edges) - 2)
        return Frame(self._edges[index], self._edges[index + 1], index)
