"""Drawing a clip as a strip of its frames."""

import textwrap

import numpy as np
from matplotlib.axes import Axes

from motionlens.core.example import Example
from motionlens.video.clip import Clip


def draw_filmstrip(axes: Axes, clip: Clip) -> None:
    gap = max(1, clip.frame_size[0] // 40)
    spaced = np.pad(clip.frames, ((0, 0), (0, 0), (0, gap), (0, 0)), constant_values=255)
    axes.imshow(np.hstack(list(spaced))[:, :-gap])
    axes.set(xticks=[], yticks=[], frame_on=False)


def draw_sample(axes: Axes, name: str, example: Example, clip: Clip) -> None:
    draw_filmstrip(axes, clip)
    axes.set_title(name, loc="left", fontweight="bold", pad=2)
    caption = textwrap.fill(f"Q: {example.question}  A: {example.answer}", 125)
    axes.set_xlabel(caption, loc="left", fontsize=7.5, labelpad=1)
