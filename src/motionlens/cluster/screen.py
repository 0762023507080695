"""Passing on what the workflow and its jobs print, above a footer that is redrawn in place."""

import os
import sys
import threading
from collections.abc import Sequence

from motionlens.core.progress import without_progress

_OUT, _ERR = 1, 2
_PATIENCE = 5  # seconds to wait for the last output, should a process outlive its job


class Screen:
    """Takes over standard output, and standard error if that goes to the same place."""

    def __init__(self) -> None:
        is_shared = os.path.sameopenfile(_OUT, _ERR)
        self.is_terminal = is_shared and os.isatty(_OUT) and os.environ.get("TERM") != "dumb"
        self._taken = [_OUT, _ERR] if is_shared else [_OUT]
        self._lock, self._footer, self._drawn = threading.Lock(), list[str](), 0
        _flush()
        self._real = os.fdopen(os.dup(_OUT), "wb")
        source, sink = os.pipe()
        for stream in self._taken:
            os.dup2(sink, stream)
        os.close(sink)
        self._relay = threading.Thread(target=self._pass_on, args=[source], daemon=True)
        self._relay.start()

    def say(self, line: str) -> None:
        os.write(_ERR, f"{line}\n".encode())  # in one piece, since jobs write there too

    def set_footer(self, lines: Sequence[str]) -> None:
        self._footer = list(lines)
        self._write(b"")

    def close(self) -> None:
        _flush()
        for stream in self._taken:
            os.dup2(self._real.fileno(), stream)
        self._relay.join(_PATIENCE)
        self.set_footer([])

    def _pass_on(self, source: int) -> None:
        with os.fdopen(source, "rb") as lines:
            for line in lines:
                if kept := without_progress(line.decode(errors="surrogateescape")):
                    self._write(kept.encode(errors="surrogateescape"))

    def _write(self, text: bytes) -> None:
        with self._lock:
            # Go back to the footer's first line, and erase from there down.
            erase = "\r" + "\x1b[A" * (self._drawn - 1) + "\x1b[J" if self._drawn else ""
            footer = self._fitted_footer()
            self._real.write(erase.encode() + text + "\n".join(footer).encode())
            self._real.flush()
            self._drawn = len(footer)

    def _fitted_footer(self) -> list[str]:
        """Cut the footer so that no line wraps. A run in the background draws none."""
        if not self._footer:
            return []
        try:
            is_in_front = os.tcgetpgrp(self._real.fileno()) == os.getpgrp()
            columns, rows = os.get_terminal_size(self._real.fileno())
        except OSError:  # the terminal is not ours, or has been closed
            return []
        return [x[: (columns or 80) - 1] for x in self._footer[: (rows or 24) - 1] if is_in_front]


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
