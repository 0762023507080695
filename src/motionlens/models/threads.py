"""Running torch on no more threads than there are free cores.

torch splits each operation evenly among its threads, and waits for them all. A thread that shares
its core with another program waits some milliseconds for its turn, in each of a pass's thousands
of operations. So on a busy machine, two threads are several times slower than one.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil
import torch
from torch.nn.modules.module import register_module_forward_pre_hook

from motionlens.core.cores import allotted_cores

_INTERVAL = 0.25  # seconds between two looks at the load. The kernel counts it in hundredths
_NEGLIGIBLE = 0.3  # of a core: other programs may take this much and leave it ours


class Usage(NamedTuple):
    """The seconds that have passed, and those that our cores have worked, since some moment."""

    wall: float
    by_all: float
    by_us: float
    cores: int

    def free_cores_since(self, earlier: "Usage") -> int:
        by_others = (self.by_all - earlier.by_all) - (self.by_us - earlier.by_us)
        return int(self.cores - by_others / (self.wall - earlier.wall) + _NEGLIGIBLE)


def usage() -> Usage:
    times = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(times))
    # A container may list its own cores alone, and number them afresh.
    ours = [times[core] for core in allowed] if max(allowed) < len(times) else times
    by_all = sum(core.user + core.nice + core.system for core in ours)
    return Usage(time.monotonic(), by_all, time.process_time(), len(ours))


class ThreadCount:
    """torch's number of threads, which `adapt` sets from what other programs have lately used."""

    def __init__(self, most: int) -> None:
        self._most, self._thread, self._last = most, threading.current_thread(), usage()

    def adapt(self, *_: object) -> None:
        is_due = time.monotonic() - self._last.wall >= _INTERVAL
        if is_due and threading.current_thread() is self._thread:  # each has a count of its own
            earlier, self._last = self._last, usage()
            _set_threads(max(1, min(self._most, self._last.free_cores_since(earlier))))


@contextmanager
def on_free_cores() -> Iterator[ThreadCount]:
    """Adapt torch's threads to the load whenever a module is called, and restore them at the end.

    A loop that calls no module should call `adapt` itself.
    """
    before = torch.get_num_threads()
    _set_threads(most := min(before, allotted_cores()))
    count = ThreadCount(most)
    hook = register_module_forward_pre_hook(count.adapt) if most > 1 else None
    try:
        yield count
    finally:
        if hook:
            hook.remove()
        _set_threads(before)


def _set_threads(count: int) -> None:
    if count != torch.get_num_threads():  # setting it empties oneDNN's cache of kernels
        torch.set_num_threads(count)
