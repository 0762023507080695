"""A video file through decord, which the papers' own code uses."""

from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import Any

from motionlens.core.errors import InputError
from motionlens.video.timeline import Pixels
from motionlens.video.with_pyav import VideoFile, packets_of


def index_frames(path: Path) -> tuple[list[float], Callable[[int], Pixels]]:
    try:
        import decord
    except ImportError as error:
        cause = "decord is not installed; it is built for x86-64 Linux only"
        raise InputError(f"decoder: {cause}") from error

    # On a truncated file decord never returns, so PyAV looks at the end first.
    with VideoFile(path) as video:
        video.around(inf)
        if not video.is_plain:
            raise InputError(f"{path}: decord ignores its mirroring or pixel shape; use pyav")
        if video.may_be_joined:
            raise InputError(f"{path}: decord skips the first frames of an MPEG stream; use pyav")
    try:
        reader = decord.VideoReader(str(path.absolute()), num_threads=1)
    except (RuntimeError, decord.DECORDError) as error:
        raise InputError(f"{path}: decord cannot read it, as with GIF and AV1; use pyav") from error
    # decord's own times count the frames that an edit list hides, and are void in some AVI files.
    shown = sorted((x.shown, x.shown + x.duration) for x in packets_of(path) if not x.is_hidden)
    edges = [*(start for start, _ in shown), shown[-1][1]]

    position = 0
    frame: Any = None

    def read(index: int) -> Pixels:
        """Decode in order from the start: decord's seeks land on wrong frames, as in HEVC."""
        nonlocal position, frame
        try:
            if index + 1 < position:
                reader.seek(position := 0)
            while position <= index:
                frame, position = reader.next(), position + 1
            return frame.asnumpy()
        except (decord.DECORDError, StopIteration) as error:
            raise InputError(f"{path}: decord cannot decode frame {index}; use pyav") from error

    return [round(time - edges[0], 5) for time in edges], read
