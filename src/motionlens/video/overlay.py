"""A trace drawn on its video: each object's box as it moves, and an arrow for each tag."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from motionlens.core.example import Box
from motionlens.core.progress import track
from motionlens.motion.descriptors import COMPASS
from motionlens.motion.traces import Claim, Trace, words_of
from motionlens.motion.tracks import is_box
from motionlens.video.encode import write_video
from motionlens.video.reading import open_timeline
from motionlens.video.timeline import Pixels

_FPS = 12
_INK = "#D55E00"
_LINGERS = 0.5  # seconds for which a box is shown before its first claim and after its last


@dataclass
class _Followed:
    name: str = ""
    boxes: dict[float, Box] = field(default_factory=dict)  # by time
    headings: dict[float, str | None] = field(default_factory=dict)  # by the time when each ends


def write_overlay(output: Path, video: Path, span: tuple[float, float], trace: str) -> int:
    """Write a span of a video with a trace drawn on it. Return the number of objects drawn."""
    objects = _follow(trace)

    def frames() -> Iterator[Pixels]:
        with open_timeline(video) as timeline:
            times = np.arange(span[0], span[1] + 0.5 / _FPS, 1 / _FPS).tolist()
            for time in track(times, "Drawing the trace"):
                image = Image.fromarray(timeline.pixels(timeline.nearest(time)))
                for followed in objects:
                    _draw(image, followed, time)
                yield np.asarray(image)

    write_video(output, frames(), _FPS)
    return len(objects)


def _follow(trace: str) -> list[_Followed]:
    found: dict[frozenset[str], _Followed] = defaultdict(_Followed)
    for step in Trace.parse(trace).steps:
        followed = found[words_of(step.name)]
        if isinstance(step, Claim):
            if step.time is not None and (box := step.boxes[0]) and is_box(box):
                followed.name, followed.boxes[step.time] = step.name, box
        elif step.motion and followed.boxes:
            followed.headings[max(followed.boxes)] = step.motion.direction
    return [followed for followed in found.values() if followed.boxes]


def _draw(image: Image.Image, followed: _Followed, time: float) -> None:
    times, boxes = zip(*sorted(followed.boxes.items()), strict=True)
    if not times[0] - _LINGERS <= time <= times[-1] + _LINGERS:
        return
    box = np.array([np.interp(time, times, x) for x in np.transpose(boxes)]) * (image.size * 2)
    pen, unit = ImageDraw.Draw(image), max(1, round(min(image.size) / 120))
    pen.rectangle(box.tolist(), outline=_INK, width=unit)
    label = " ".join(followed.name.split())
    corner = box[0], max(box[1], 7 * unit)
    pen.text(
        corner, label, "white", anchor="ld", stroke_width=1, stroke_fill=_INK, font_size=6 * unit
    )
    ends = [end for end in followed.headings if end >= min(time, times[-1])]
    if not ends:
        return
    centre, heading = complex(*box.reshape(2, 2).mean(axis=0)), followed.headings[min(ends)]
    if heading not in COMPASS:  # at rest
        pen.circle((centre.real, centre.imag), 2 * unit, _INK, "white")
        return
    arrow = np.array([-0.7j, 12 - 0.7j, 12 - 3j, 18, 12 + 3j, 12 + 0.7j, 0.7j])
    points = centre + unit * arrow * np.exp(-1j * COMPASS.index(heading) * np.pi / 4)
    pen.polygon([(x.real, x.imag) for x in points], _INK, "white")
