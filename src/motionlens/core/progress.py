"""Progress as plain lines, which stay readable in a log and when two jobs share a terminal."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_BETWEEN_LINES = 30


class Progress:
    def __init__(self, label: str, total: int, done: int = 0) -> None:
        self._label, self._total, self._resumed_at = label, total, done
        self._started = self._printed = time.monotonic()
        if done:
            print(f"{label}: continuing from {done}/{total}", file=sys.stderr, flush=True)

    def update(self, done: int, note: str = "") -> None:
        now = time.monotonic()
        if done < self._total and now - self._printed < _SECONDS_BETWEEN_LINES:
            return
        self._printed = now
        elapsed = now - self._started
        left = elapsed / max(1, done - self._resumed_at) * (self._total - done)
        times = f"{timedelta(seconds=round(elapsed))} spent, {timedelta(seconds=round(left))} left"
        line = f"{self._label}: {done}/{self._total}, {times}{note and ', '}{note}"
        print(line, file=sys.stderr, flush=True)


def track(items: Sequence[T], label: str, done: int = 0) -> Iterator[T]:
    """Yield the items that remain after `done` others were finished by an earlier run."""
    progress = Progress(label, done + len(items), done)
    for count, item in enumerate(items, start=done + 1):
        yield item
        progress.update(count)


def in_threads(work: Callable[[T], R], items: Sequence[T], label: str, workers: int) -> list[R]:
    """For work that releases the interpreter, as decoders do. If it is quick, nothing is said."""
    progress, results = Progress(label, len(items)), []
    with ThreadPoolExecutor(workers) as pool:
        for result in pool.map(work, items):
            results.append(result)
            if len(results) < len(items):
                progress.update(len(results))
    return results
