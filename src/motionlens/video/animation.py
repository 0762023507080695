"""An animated WebP or PNG as a video, through Pillow."""

from collections.abc import Callable
from io import BytesIO
from itertools import accumulate
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from motionlens.core.errors import InputError
from motionlens.video.timeline import MAX_PIXELS, Pixels

SUFFIXES = (".webp", ".png", ".apng")

_UNTIMED = 100  # milliseconds, which browsers give a frame that has none


def index_animation(path: Path) -> tuple[list[float], Callable[[int], Pixels]]:
    """Return the times at which frames begin and the last one ends, and a reader of frames."""
    try:
        image = Image.open(BytesIO(path.read_bytes()))
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"{path}: its frames are over {MAX_PIXELS:,} pixels")
        if not getattr(image, "is_animated", False):
            raise InputError(f"{path}: is a still picture, and not a video")
        durations = []
        for frame in ImageSequence.Iterator(image):
            frame.load()  # which sets its duration
            durations.append(frame.info.get("duration") or _UNTIMED)
    except (OSError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as an animation ({error})") from error

    def read(index: int) -> Pixels:
        image.seek(index)
        return np.asarray(image.convert("RGB"))

    return [edge / 1000 for edge in accumulate(durations, initial=0)], read
