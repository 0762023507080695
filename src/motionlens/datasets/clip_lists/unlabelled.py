"""Questions on videos without labels: each clip as it is, and changed in ways that turn it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from motionlens.core.errors import InputError
from motionlens.core.example import ClipSource, Decoder, Example
from motionlens.core.modirect import CARDINALS
from motionlens.datasets.clip_lists.answers import STILL
from motionlens.datasets.clip_lists.spans import AS_IT_IS, FROZEN, MIRRORED, REVERSED
from motionlens.synth.synbench import reordered
from motionlens.synth.wording import BENCH_DIRECTION
from motionlens.video.movers import moving_spans
from motionlens.video.reading import read_clip

_OPTIONS = [name.capitalize() for name in (*CARDINALS, STILL)]
_SHORT = 5  # seconds. The few frames that a model is shown would miss a longer video's motion


def unlabelled_examples(videos: Sequence[Path], frames: int, decoder: Decoder) -> list[Example]:
    spans = [(video, span) for video in videos for span in _spans(video)]
    if len(spans) < 2:
        raise InputError("has one clip, and an interval needs two")
    rng, examples = np.random.default_rng(0), list[Example]()
    for number, (video, (start, end)) in enumerate(spans, start=1):
        name, options = f"clip-{number}", tuple(rng.permutation(_OPTIONS).tolist())
        where = {"start": start, "end": end, "decoder": decoder}
        source = ClipSource.of_video(video, frames, **where)
        asked = Example(name, name, source, AS_IT_IS, BENCH_DIRECTION, "", options, lettered=True)
        examples += [asked, reordered(asked, FROZEN, [0] * frames)]
        examples.append(reordered(asked, REVERSED, range(frames)[::-1]))
        for axis, task in MIRRORED.items():
            source = ClipSource.of_video(video, frames, **where, mirrored=axis)
            examples.append(replace(asked, clip=f"{name}-{task}", task=task, source=source))
    return [rotated for example in examples for rotated in example.rotations()]


def _spans(video: Path) -> Iterator[tuple[float | None, float | None]]:
    """Yield a short video whole, and of a long one the spans in which something moves, if any."""
    is_short = read_clip(video, 2).times[1] <= _SHORT
    moving = [] if is_short else [(start, end) for start, end, _ in moving_spans(video)]
    yield from moving
    if not moving:
        yield None, None
