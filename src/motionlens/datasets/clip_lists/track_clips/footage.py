"""A video or a folder of frames, as far as tracks need it: its frames by their index."""

from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from motionlens.core.errors import InputError
from motionlens.core.folders import find_photos
from motionlens.datasets.clip_lists.track_files.contents import picture_numbers
from motionlens.video.reading import every_frame
from motionlens.video.timeline import Pixels, Timeline

# A turn is a matrix by which a stored point (x, y), as a row, is multiplied to be shown.
UNTURNED = np.eye(2, dtype=int)

CHANGE = 8  # levels of a colour, which is above the noise of a codec

_SMALL_SIDE = 480  # pixels
_EXIF_TURNS = {
    2: [[-1, 0], [0, 1]],
    3: [[-1, 0], [0, -1]],
    4: [[1, 0], [0, -1]],
    5: [[0, 1], [1, 0]],
    6: [[0, 1], [-1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, -1], [1, 0]],
}


def changed(before: Pixels, after: Pixels) -> NDArray[np.bool_]:
    """Mark the pixels that differ between two frames."""
    return np.asarray((cv2.absdiff(before, after) > CHANGE).any(axis=2))


class Footage:
    """An open video. `size` is that of its frames as they are shown, and `stored_size` as stored.

    The two differ where a player turns the frames, as it does a phone's, or widens their pixels.
    """

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self.path, self.is_folder, self._timeline = path, path.is_dir(), timeline
        first = timeline.around(0)[0]
        height, width = timeline.pixels(first).shape[:2]
        self.size = self.stored_size = width, height
        self.turn: NDArray[np.int_] = UNTURNED
        self.numbers: list[int] | None = None  # in the names of a folder's pictures, in order
        # The frame of a joined stream comes with its part.
        stored = first.handle[1].handle if isinstance(first.handle, tuple) else first.handle
        if self.is_folder:
            self._inspect_pictures()
        elif isinstance(stored, av.VideoFrame):
            self._inspect_frame(stored)
        self.times = np.array([time for time, _ in every_frame(path)])

    def __len__(self) -> int:
        return len(self.times)

    def small(self, index: int) -> Pixels:
        """Return a frame, shrunk so that it is quick to compare with another."""
        pixels = self._timeline.pixels(self._timeline.nearest(self.times[index]))
        if pixels.shape[1::-1] != self.size:
            raise InputError(f"{self.path}: its frames are not all of one size")
        factor = min(1, _SMALL_SIDE / max(self.size))
        size = [max(1, round(side * factor)) for side in self.size]
        return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)

    def _inspect_frame(self, frame: av.VideoFrame) -> None:
        self.stored_size = frame.width, frame.height
        if (data := frame.side_data.get("DISPLAYMATRIX")) is not None:
            matrix = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]
            is_upright = abs(matrix[0, 0]) >= abs(matrix[0, 1])
            self.turn = np.where(matrix < 0, -1, 1) * (is_upright == UNTURNED)

    def _inspect_pictures(self) -> None:
        pictures = find_photos(self.path)
        self.numbers = sorted(picture_numbers([file.name for file in pictures]) or []) or None
        with Image.open(pictures[0]) as image:
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        self.turn = np.array(_EXIF_TURNS.get(orientation, UNTURNED))
        if not self.turn[0, 0]:
            self.stored_size = self.size[::-1]
