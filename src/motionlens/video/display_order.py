"""Display times for a file that stores only decoding times, although it has B-frames.

A decoder gives frames in the order in which they are shown, each with its packet's time. In such a
file those times are the right ones in the wrong order, so they are sorted and dealt out again.
A sound file's times are sorted already, and stay as they are.
"""

from collections import deque
from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf
from typing import Any

from motionlens.video.timeline import Frame

FURTHEST = 17  # frames by which one can be shown after its place in the file: 16 B-frames in a row


class DisplayOrder:
    """A queue that holds a decoded frame until no earlier time can come out of the decoder."""

    def __init__(self) -> None:
        self._latest = -inf
        self._awaited: list[float] = []  # the times of packets that the decoder holds, rising
        self._times: list[tuple[float, float]] = []  # a heap
        self._pictures: deque[Any] = deque()

    def expect(self, time: float) -> None:
        """Note a packet that goes into the decoder."""
        if time > self._latest:  # a time that goes back is a true display time
            self._awaited.append(time)
            self._latest = time

    def add(self, frame: Frame) -> None:
        """Take a frame that comes out of the decoder."""
        self._awaited = [time for time in self._awaited if time != frame.time]
        heappush(self._times, (frame.time, frame.until))
        self._pictures.append(frame.handle)

    def ready(self, is_over: bool = False) -> Iterator[Frame]:
        """Yield the frames whose times are settled, or all of them if the file `is_over`."""
        while self._times:
            is_due = not self._awaited or self._times[0][0] < self._awaited[0]
            if not (is_due or is_over or len(self._times) > FURTHEST):
                return
            time, until = heappop(self._times)
            self._awaited = [later for later in self._awaited if later > time]  # others gave none
            yield Frame(time, until, self._pictures.popleft())
