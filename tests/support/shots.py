"""Generated footage with cuts, changing light, a moving camera and bars."""

import cv2
import numpy as np

from support.moving import pattern


def scenery(seed):
    """A large picture with details at several scales, as a photo has."""
    return levels(np.mean([pattern(seed, 360, 480, grain) for grain in (8, 20, 60)], axis=0))


def levels(values):
    return np.round(values).clip(0, 255).astype(np.uint8)


def filmed(seed=0, frames=8, pan=0, tilt=0, zoom=1, roll=0, size=(160, 120)):
    """Film a still picture. The camera goes so many pixels, times and degrees in all."""
    picture, clip = scenery(seed), []
    for share in np.linspace(-0.5, 0.5, frames):
        middle = 240 + pan * share, 180 + tilt * share
        matrix = cv2.getRotationMatrix2D(middle, roll * share, zoom**share)
        matrix[:, 2] += np.divide(size, 2) - middle
        clip.append(cv2.warpAffine(picture, matrix, size))
    return np.array(clip)


def barred(frames, rows=0, columns=0, level=0):
    return np.pad(frames, ((0, 0), (rows,) * 2, (columns,) * 2, (0, 0)), constant_values=level)


def lit(frames, gains):
    """Multiply the frames by `gains`, which repeat."""
    return levels(frames * np.resize(gains, len(frames))[:, None, None, None])


def flashed(frames, at=3, added=255):
    frames = frames.copy()
    frames[at] = levels(frames[at] * 1.5 + added)
    return frames


def two_shots(frames=4):
    return np.concatenate([filmed(0, frames), filmed(1, frames)])


def like_coloured(frames):
    return levels(frames * 0.3 + (60, 90, 40))
