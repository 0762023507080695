"""Progress: a bar on a terminal, and plain lines in a log or where jobs share the output."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import Any, TypeVar

from tqdm import tqdm

from motionlens.core.cores import set_thread_cores, thread_cores

T = TypeVar("T")
R = TypeVar("R")

_IN_A_LOG: dict[str, Any] = {
    "bar_format": "{desc}: {n}/{total}, {elapsed} spent, {remaining} left{postfix}",
    "mininterval": 30,
    "maxinterval": inf,
    "miniters": 1,
    "position": 0,
}


class _Lines(io.StringIO):
    """A stream that prints each state of a bar on a line of its own."""

    def write(self, text: str) -> int:
        if line := text.strip():
            sys.stderr.write(f"{line}\n")
        return len(text)


def progress_bar(label: str, total: int, done: int = 0, delay: float = 0) -> tqdm:
    """Start a bar at `done`, the work of an earlier run. It shows after `delay` seconds."""
    if done:
        print(f"{label}: continuing from {done}/{total}", file=sys.stderr)
    style = {"dynamic_ncols": True} if sys.stderr.isatty() else {"file": _Lines(), **_IN_A_LOG}
    return tqdm(desc=label, total=total, initial=done, delay=delay, smoothing=0, **style)


def track(items: Sequence[T], label: str, done: int = 0) -> Iterator[T]:
    """Yield the items that remain after `done` others were finished by an earlier run."""
    with progress_bar(label, done + len(items), done, delay=1) as bar:
        for item in items:
            yield item
            bar.update()


def in_threads(work: Callable[[T], R], items: Sequence[T], label: str, workers: int) -> list[R]:
    """Map `work` over the items in threads, which suits decoders, and show the progress."""
    share = thread_cores() // max(1, min(workers, len(items)))
    with ThreadPoolExecutor(workers, initializer=set_thread_cores, initargs=(share,)) as pool:
        results = pool.map(work, items)
        return [next(results) for _ in track(items, label)]
