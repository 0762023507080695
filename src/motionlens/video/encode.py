"""Writing frames as a video that any player and browser opens."""

from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from motionlens.core.files import atomic

_CODECS = {".webm": ("libvpx-vp9", "yuv420p"), ".gif": ("gif", "rgb8")}


def write_video(path: Path, frames: NDArray[np.uint8], fps: int) -> None:
    codec, pixels = _CODECS.get(path.suffix, ("libx264", "yuv420p"))
    height, width = frames.shape[1:3]  # H.264's colour needs even sides
    frames = np.pad(frames, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), "edge")
    with atomic(path) as scratch, av.open(scratch, "w") as container:
        stream: Any = container.add_stream(codec, rate=fps)
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt = pixels
        for frame in frames:
            container.mux(
                stream.encode(
                    av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24")
                )
            )
        container.mux(stream.encode())
