"""Following what moves before a fixed camera, from the pixels alone."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from motionlens.core.example import Box

Track = dict[int, Box]  # by frame

_CONTRAST = 25  # grey levels between a moving thing and the background
_SMALLEST = 0.002  # of the frame's area
_BACKGROUND_FRAMES = 50


def track_movers(frames: NDArray[np.uint8]) -> list[Track]:
    """Find the tracks in grey `frames` (T, H, W). One ends wherever two things meet or part."""
    background = np.median(frames[:: max(1, len(frames) // _BACKGROUND_FRAMES)], axis=0)
    tracks: list[Track] = []
    live: list[Track] = []
    for index, frame in enumerate(frames):
        boxes = list(_blobs(frame, background))
        touch = np.array([[overlap(track[index - 1], box) for box in boxes] for track in live])
        touch = touch.reshape(len(live), len(boxes))
        continued = []
        for box, before in zip(boxes, touch.T, strict=True):
            if before.sum() == 1 and touch[before.argmax()].sum() == 1:
                track = live[before.argmax()]
            else:
                tracks.append(track := {})
            track[index] = box
            continued.append(track)
        live = continued
    return tracks


def overlap(one: Box, other: Box) -> bool:
    return all(one[axis] < other[axis + 2] and other[axis] < one[axis + 2] for axis in (0, 1))


def _blobs(frame: NDArray[np.uint8], background: NDArray[np.float64]) -> Iterator[Box]:
    difference = frame.astype(np.float32) - background.astype(np.float32)
    difference -= np.median(difference[::4, ::4])  # the camera's exposure drifts
    # Smoothing drops specks. Growing joins a head to its body, over clothes of the ground's shade.
    moving = ndimage.uniform_filter(np.abs(difference), 3) > _CONTRAST
    labels, _ = ndimage.label(ndimage.maximum_filter(moving, (7, 3)))
    height, width = frame.shape
    for rows, columns in ndimage.find_objects(labels):
        if moving[rows, columns].mean() * labels[rows, columns].size >= _SMALLEST * frame.size:
            left, right = columns.start / width, columns.stop / width
            yield left, rows.start / height, right, rows.stop / height
