"""Finding clips in videos that have no labels."""

import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from motionlens.core.errors import InputError
from motionlens.core.folders import VIDEO_SUFFIXES, find_files
from motionlens.core.progress import in_threads
from motionlens.datasets.clip_lists.reading import BY_FLOW, MAX_ROWS, ListedClip
from motionlens.video.movers import moving_spans
from motionlens.video.reading import read_frames


def videos_in(path: Path, workers: int = 0, leaves_out_bad: bool = False) -> list[Path]:
    """List a folder's videos at any depth, or the one video that `path` is.

    With `workers`, each is opened too, and other files are counted in a message.
    """
    if not path.exists():
        raise InputError(f"{path}: is missing")
    files = find_files(path) if path.is_dir() else [path]
    videos = [x for x in files if x.suffix.lower() in VIDEO_SUFFIXES or x == path]
    if not 0 < len(videos) <= MAX_ROWS:
        cause = f"must hold from 1 to {MAX_ROWS:,} videos; accepted: {', '.join(VIDEO_SUFFIXES)}"
        raise InputError(f"{path}: {cause}")
    if workers:
        if others := len(files) - len(videos):
            print(f"{path}: ignoring {others} file(s) that are not videos", file=sys.stderr)
        found = dict(
            zip(videos, in_threads(_fault, videos, f"Checking {path}", workers), strict=True)
        )
        if faults := list(filter(None, found.values())):
            listing = "\n  ".join([f"{path}: has {len(faults)} bad video(s)", *faults])
            if not leaves_out_bad:
                raise InputError(listing)
            print(f"{listing}\nThey are left out.", file=sys.stderr)
        videos = [video for video, fault in found.items() if not fault]
    return [video.resolve() for video in videos]


def _fault(video: Path) -> str | None:
    try:
        first, last = (still.times for still in read_frames(video, 2))
    except InputError as error:
        return str(error)
    return f"{video}: has one frame, which shows no motion" if first == last else None


def clips_by_flow(videos: Sequence[Path], workers: int = 1) -> list[ListedClip]:
    return list(chain(*in_threads(_clips_of, videos, "Looking for motion", workers)))


def _clips_of(video: Path) -> list[ListedClip]:
    return [
        ListedClip(video, direction, round(start, 3), round(end, 3), None, labelled=BY_FLOW)
        for start, end, direction in moving_spans(video)
    ]
