"""A video file through decord, which the papers' own code uses."""

from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import Any

from motionlens.core.errors import InputError
from motionlens.video.timeline import Pixels
from motionlens.video.with_pyav import VideoFile


def index_frames(path: Path) -> tuple[list[float], Callable[[int], Pixels]]:
    try:
        import decord
    except ImportError as error:
        raise InputError(
            "decoder: decord is not installed; it is built for x86-64 Linux only"
        ) from error

    # On a truncated file decord never returns, so PyAV looks at the end first.
    with VideoFile(path) as video:
        video.around(inf)
        if not video.is_plain:
            raise InputError(f"{path}: decord ignores its mirroring or pixel shape; use pyav")
    try:
        reader = decord.VideoReader(str(path.absolute()), num_threads=1)
        spans = reader.get_frame_timestamp(range(len(reader))).astype(float)
    except (RuntimeError, decord.DECORDError) as error:
        raise InputError(f"{path}: decord cannot read it, as with GIF and AV1; use pyav") from error

    position = 0
    frame: Any = None

    def read(index: int) -> Pixels:
        """In order from the start: decord's seeks land on wrong frames, as in HEVC."""
        nonlocal position, frame
        try:
            if index + 1 < position:
                reader.seek(position := 0)
            while position <= index:
                frame, position = reader.next(), position + 1
            return frame.asnumpy()
        except decord.DECORDError as error:
            raise InputError(f"{path}: decord cannot decode frame {index}; use pyav") from error

    return [round(time - spans[0, 0], 5) for time in (*spans[:, 0], spans[-1, 1])], read
