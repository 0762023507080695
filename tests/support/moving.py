"""Clips in which a known thing goes a known way."""

import cv2
import numpy as np

from motionlens.core.modirect import CARDINALS
from motionlens.motion.directions import STEPS
from motionlens.video.encode import write_video


def pattern(seed, height, width, grain=6):
    coarse = np.random.default_rng(seed).integers(
        0, 256, (height // grain + 2, width // grain + 2, 3)
    )
    return cv2.resize(coarse.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def moving(way, size=(160, 120), frames=12, side=24, distance=48, centre=None, pan=0, **looks):
    """A square goes `distance` pixels through the world, and the camera `pan` to the right."""
    (width, height), step = size, np.array(STEPS[way])
    ground = pattern(0, height, width + pan) // 2 + 40
    ground[:] = looks.get("ground", ground)
    square = pattern(1, side, side)
    square[:] = looks.get("colour", square)
    clip = []
    for share in np.linspace(0, 1, frames):
        middle = np.array(centre or (width / 2, height / 2)) + step * distance * (share - 0.5)
        left, top = (middle - side / 2).round().astype(int)
        world = ground.copy()
        world[top : top + side, left : left + side] = square
        clip.append(world[:, round(pan * share) :][:, :width])
    return np.array(clip)


def write_videos(folder):
    """Eight videos on other grounds, two for each of the four directions."""
    for number, way in enumerate(2 * CARDINALS):
        frames = moving(way, ground=pattern(number, 120, 160, grain=40) // 2)
        write_video(folder / f"{number}.mp4", frames, fps=10)
