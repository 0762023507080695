"""Progress: a bar on a terminal, and plain lines in a log or where jobs share the output."""

import io
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

from motionlens.core.cores import set_thread_cores, thread_cores

T = TypeVar("T")
R = TypeVar("R")

_IN_A_LOG: dict[str, Any] = {
    "bar_format": "{desc}: {n}/{total}, {elapsed} spent, {remaining} left{postfix}",
    "mininterval": 10,
    "maxinterval": inf,
    "miniters": 1,
    "position": 0,
}

# The same line as it is read back, and the bar that the hub's downloads draw even in a log.
_LINE = re.compile(r"^.*: (\d+)/(\d+), [\d:]+ spent, ([\d:]+|\?) left(?:, .*)?$", re.MULTILINE)
_HUBS_BAR = re.compile(r"\r[^\r\n]*\[[\d:]+[<,][^\r\n\]]*\] *(?:\x1b\[A)*")


class Progress(NamedTuple):
    share: float  # that is done
    seconds_left: float | None

    def after(self, seconds: float) -> "Progress":
        left = self.seconds_left
        return self if left is None else self._replace(seconds_left=max(0, left - seconds))


def last_progress(log: str) -> Progress | None:
    """Read how far a job has come from its log."""
    if not (states := _LINE.findall(log)):
        return None
    done, total, left = states[-1]
    parts = [] if left == "?" else reversed(left.split(":"))
    seconds = [int(part) * 60**place for place, part in enumerate(parts)]
    return Progress(int(done) / max(1, int(total)), sum(seconds) if seconds else None)


def share_done_before(log: str) -> float:
    """Read from a job's log what share of its work an earlier run had done."""
    found = re.search(r": continuing from (\d+)/(\d+)$", log, re.MULTILINE)
    return int(found[1]) / int(found[2]) if found else 0


def without_progress(line: str) -> str:
    """Return what a job's line says besides its progress, which is mostly all or nothing."""
    rest = _HUBS_BAR.sub("", line)
    return "" if _LINE.match(rest) or (rest != line and not rest.strip()) else rest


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
