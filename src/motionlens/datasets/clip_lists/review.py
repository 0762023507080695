"""Writing a clip list, and the page on which to watch and correct it."""

import csv
import io
import os
import re
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, StrictUndefined

from motionlens.core.files import digest_text, write_text
from motionlens.core.progress import in_threads
from motionlens.datasets.clip_lists.answers import STILL
from motionlens.datasets.clip_lists.columns import CORNERS
from motionlens.datasets.clip_lists.reading import ListedClip
from motionlens.datasets.clips import load_clip
from motionlens.motion.directions import STEPS
from motionlens.video.encode import write_video

COLUMNS = ("file", "direction", "start", "end", *CORNERS, "object", "labelled")
PREVIEWS = 1000  # on a page, which holds them all

_FRAMES, _FPS, _PIXELS = 12, 8, 280 * 180  # of a preview


def write_clip_list(file: Path, clips: Sequence[ListedClip]) -> None:
    writer = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(_row(clip, file.parent) for clip in clips)
    write_text(file, text.getvalue())


def write_page(page: Path, listing: Path, clips: Sequence[ListedClip], workers: int = 1) -> None:
    previews = in_threads(_preview, clips[:PREVIEWS], "Drawing previews", workers)
    html = files(__package__).joinpath("review.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(html)
    rows = [_row(clip, listing.parent) for clip in clips]
    choices = [*STEPS, STILL, "approaching", "receding", "clockwise", "counterclockwise"]
    parts = {"name": listing.name, "columns": COLUMNS, "choices": choices}
    write_text(
        page, template.render(parts, rows=rows, key=digest_text(str(rows)), previews=list(previews))
    )


def _row(clip: ListedClip, folder: Path) -> dict[str, str]:
    # A spreadsheet would run a cell that begins like a formula, and our reader strips spaces.
    file = re.sub(
        r"^(?=[\s=+@-])", "./", Path(os.path.relpath(clip.file, folder.resolve())).as_posix()
    )
    thing = clip.thing.lstrip("=+@- ")
    cells = (
        file,
        clip.direction,
        clip.start,
        clip.end,
        *(clip.crop or [""] * 4),
        thing,
        clip.labelled,
    )
    return dict(zip(COLUMNS, map(str, cells), strict=True))


def _preview(clip: ListedClip) -> str:
    frames = load_clip(clip.source(_FRAMES).shrunk(_PIXELS)).frames
    with TemporaryDirectory() as folder:
        write_video(file := Path(folder, "preview.mp4"), frames, _FPS)
        return b64encode(file.read_bytes()).decode()
