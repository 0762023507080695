"""Writing clips as a clip list."""

import csv
import io
import sys
from collections.abc import Sequence

from motionlens.core.errors import InputError
from motionlens.core.files import OutputFile
from motionlens.datasets.clip_lists.columns import CORNERS
from motionlens.datasets.clip_lists.reading import ListedClip, as_text, cells_naming

COLUMNS = ("file", "direction", "start", "end", *CORNERS, "object", "labelled")


def write_clip_list(output: OutputFile, clips: Sequence[ListedClip]) -> None:
    """Write a list. A video that no cell would lead back to is left out, and named in a message."""
    videos = dict.fromkeys(clip.file for clip in clips)
    output.path.parent.mkdir(parents=True, exist_ok=True)  # the cells' paths start there
    names = cells_naming(videos, output.path.parent)
    for video in (x for x in videos if x not in names):
        cause = "a clip list cannot spell its name; rename it"
        print(f"{str(video)!r}: is left out, since {cause}", file=sys.stderr)
    if not names:
        raise InputError(f"{output.path}: would list no clips, since every video is left out")
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(_cells(clip, names[clip.file]) for clip in clips if clip.file in names)
    output.write_text(text.getvalue())


def _cells(clip: ListedClip, name: str) -> tuple[object, ...]:
    thing = as_text(clip.thing).lstrip("=+@- ")  # or a spreadsheet would run it as a formula
    crop = clip.crop or [""] * len(CORNERS)
    return name, clip.direction, clip.start, clip.end, *crop, thing, clip.labelled
