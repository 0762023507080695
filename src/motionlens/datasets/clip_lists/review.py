"""The page on which to watch and correct a clip list."""

import hashlib
import json
import re
from base64 import b64encode
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Environment, StrictUndefined

from motionlens.core.errors import InputError
from motionlens.core.files import OutputFile, digest_text
from motionlens.core.progress import in_threads
from motionlens.datasets.clip_lists.answers import STILL
from motionlens.datasets.clip_lists.columns import MEANINGS
from motionlens.datasets.clip_lists.reading import ListedClip, Sheet, as_text, read_with_cells
from motionlens.datasets.clips import load_clip
from motionlens.motion.directions import STEPS
from motionlens.video.encode import write_video

PREVIEWS = 1000  # on a page, which holds them all

_FRAMES, _FPS, _PIXELS = 12, 8, 280 * 180  # of a preview
_CHOICES = [*STEPS, STILL, "approaching", "receding", "clockwise", "counterclockwise"]
_SAMPLED_BYTES = 2**20  # of a video, for its fingerprint
_SCRIPTS = "review_list.js", "review_memory.js", "review.js"

# The data in a page: as it is written today, and as it was when corrections went by row number.
_DATA = re.compile(r"^const page = (\{.*\});$", re.MULTILINE)
_NUMBERED_DATA = re.compile(
    r'^const name = .*, rows = (\[\{.*\}\]);\n.*\nconst key = "(\w+)"', re.MULTILINE
)


def write_page(page: OutputFile, listing: Path, workers: int = 1) -> list[ListedClip]:
    """Write the page of a clip list, and return the list's clips."""
    clips, sheet = read_with_cells(listing)
    modified = listing.stat().st_mtime * 1000  # in milliseconds, as JavaScript has it
    numbered = _numbered_in(page.path) if page.existed else _numbered_for(sheet)
    shown, fingerprint = clips[:PREVIEWS], cache(_fingerprint)
    videos = [fingerprint(clip.file) for clip in shown]
    data = {
        "name": as_text(listing.name),
        "sheet": sheet._asdict() | {"modified": modified},
        "version": digest_text(json.dumps([sheet, videos, modified])),
        "videos": videos,
        "meanings": list(MEANINGS.items()),
        "choices": _CHOICES,
        "numbered": numbered,
    }
    previews = in_threads(_preview, shown, "Drawing previews", workers)
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        _resource("review.html")
    )
    script = "\n".join(map(_resource, _SCRIPTS))
    page.write_text(template.render(data=data, previews=previews, script=script))
    return clips


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _numbered_for(sheet: Sheet) -> dict[str, Any]:
    """Return the key and rows of the page that an earlier release wrote for these cells.

    That page kept corrections in the browser by row number, under a digest of its rows.
    """
    rows = [dict(zip(sheet.header, row, strict=False)) for row in sheet.rows]
    return {"key": digest_text(str(rows)), "rows": rows[:PREVIEWS]}


def _numbered_in(page: Path) -> Any:
    """Read the same from the page that is to be replaced. Refuse a file that is no page of ours."""
    text = page.read_text(encoding="utf-8", errors="replace")
    if found := _DATA.search(text):
        return json.loads(found[1])["numbered"]
    if found := _NUMBERED_DATA.search(text):
        return {"key": found[2], "rows": json.loads(found[1])[:PREVIEWS]}
    raise InputError(f"{page}: is not a page that `motionlens clips` wrote; rename or delete it")


def _fingerprint(video: Path) -> str:
    """Tell a video or a folder of frames from another of its name, without reading all of it."""
    parts = sorted(filter(Path.is_file, video.iterdir())) if video.is_dir() else [video]
    found = hashlib.sha256(str([part.stat().st_size for part in parts]).encode())
    for part in parts[:1]:
        with part.open("rb") as stream:
            found.update(stream.read(_SAMPLED_BYTES))
    return found.hexdigest()[:16]


def _preview(clip: ListedClip) -> str:
    frames = load_clip(clip.source(_FRAMES).shrunk(_PIXELS)).frames
    with TemporaryDirectory() as folder:
        write_video(file := Path(folder, "preview.mp4"), frames, _FPS)
        return b64encode(file.read_bytes()).decode()
