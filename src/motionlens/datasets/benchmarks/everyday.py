"""Everyday: spans of Intel's sample videos, in which something goes left, right, up or down.

everyday.csv lists them. Its labels are model-labelled, from contact sheets of the frames.
"""

import csv
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from motionlens.core.example import Example
from motionlens.core.modirect import CARDINALS
from motionlens.datasets.folder import DatasetFolder
from motionlens.motion.directions import opposite
from motionlens.synth.wording import BENCH_DIRECTION

_OPTIONS = tuple(name.capitalize() for name in CARDINALS)


def spans() -> list[dict[str, str]]:
    listing = files(__package__).joinpath("everyday.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(listing.splitlines()))


def everyday(dataset: DatasetFolder) -> Iterator[Example]:
    """Ask each span and its reversal. Spans of one video share a camera, and so are one scene."""
    for span in spans():
        crop = [float(span[corner]) for corner in ("x1", "y1", "x2", "y2") if span[corner]]
        start, end = float(span["start"]), float(span["end"])
        source = dataset.source(span["file"], start=start, end=end, crop=crop)
        video, direction = Path(span["file"]).stem, span["direction"]
        name, answer = f"{video}-{start:g}", direction.capitalize()
        forward = Example(video, name, source, "direction", BENCH_DIRECTION, answer, _OPTIONS, True)
        yield forward
        backwards = replace(source, order=source.order[::-1])
        answer = opposite(direction).capitalize()
        yield replace(forward, clip=f"{name}-reversed", source=backwards, answer=answer)
