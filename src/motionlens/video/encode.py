"""Writing frames as a video that any player and browser opens."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from motionlens.core.files import atomic

_CODECS = {".webm": ("libvpx-vp9", "yuv420p"), ".gif": ("gif", "rgb8")}
# With AVX-512, x264 otherwise reads unset memory, and the same frames give another file each time.
_OPTIONS = {"libx264": {"x264-params": "cpu-independent=1"}}


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], fps: int) -> None:
    codec, pixels = _CODECS.get(path.suffix, ("libx264", "yuv420p"))
    with atomic(path) as scratch, av.open(scratch, "w") as container:
        stream: Any = container.add_stream(codec, rate=fps, options=_OPTIONS.get(codec))
        stream.pix_fmt = pixels
        stream.thread_count = 1  # with more, the file would depend on the number of cores
        for number, frame in enumerate(frames):
            height, width = frame.shape[:2]  # H.264's colour needs even sides
            even = np.pad(frame, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            if not number:
                stream.height, stream.width = even.shape[:2]
            image = av.VideoFrame.from_ndarray(np.ascontiguousarray(even), format="rgb24")
            container.mux(stream.encode(image))
        container.mux(stream.encode())
