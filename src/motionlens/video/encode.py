"""Writing frames as a video that any player and browser opens."""

from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from motionlens.core.files import atomic


def write_video(path: Path, frames: NDArray[np.uint8], fps: int) -> None:
    with atomic(path) as scratch, av.open(scratch, "w") as container:
        stream = container.add_stream("libx264", rate=fps)
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt = "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
