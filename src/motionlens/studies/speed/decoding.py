"""Decoding eight frames of ten-second videos, against decord's calls. Both give some pixels."""

from pathlib import Path

import numpy as np

from motionlens.datasets.clips import load_clip
from motionlens.studies.speed.timing import Setup, Work
from motionlens.studies.speed.workload import scenes
from motionlens.video.encode import write_video
from motionlens.video.reading import read_clip

SHOWN, _STRIDE, _FPS = 8, 42, 30


def ours(setup: Setup) -> Work:
    files = long_videos(setup)
    return lambda: [read_clip(file, SHOWN).frames[:, ::8, ::8] for file in files]


def baseline(setup: Setup) -> Work:
    from decord import VideoReader

    files, shown = long_videos(setup), range(0, SHOWN * _STRIDE, _STRIDE)
    return lambda: [VideoReader(str(x)).get_batch(shown).asnumpy()[:, ::8, ::8] for x in files]


def long_videos(setup: Setup) -> list[Path]:
    files = []
    for example in scenes(setup.settings.videos, setup.settings.clips):
        first = load_clip(example.source).frames[0]
        frames = (np.roll(first, x, axis=1) for x in range((SHOWN - 1) * _STRIDE + 1))
        write_video(file := setup.folder / f"{example.scene}.mp4", frames, _FPS)
        files.append(file)
    return files
