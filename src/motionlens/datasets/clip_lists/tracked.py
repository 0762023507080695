"""Turning a user's tracks into clips, each cropped so that one thing moves in it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from motionlens.core.errors import InputError
from motionlens.core.example import Box
from motionlens.datasets.clip_lists.answers import read_thing
from motionlens.datasets.clip_lists.reading import BY_TRACKS, ListedClip
from motionlens.datasets.clip_lists.track_files import Tracked, read_tracks
from motionlens.motion.spans import Move, headings
from motionlens.motion.tracking import overlap
from motionlens.video.reading import every_frame, read_clip

Boxes = dict[int, Box]  # by frame, in its order

_SHORTEST_STEP, _LONGEST_STEP = 0.19, 1.1  # seconds. Boxes jitter, and a longer step is a gap
_FOLDER_FPS = 25  # by which a folder of frames, which has no times, is cut into spans
_MARGIN = 0.05  # of the frame, around a crop
_AT_REST = 0.02  # of the frame: a thing that goes no further disturbs no other's clip


def clips_by_tracks(source: Path, file: Path) -> list[ListedClip]:
    """Make the clips of the video `source`, or of the videos in it that `file` names."""
    clips = list[ListedClip]()
    for tracked in read_tracks(file):
        named = tracked.video and source.is_dir()
        video = source / PureWindowsPath(tracked.video or "").as_posix() if named else source
        if tracked.video and not named and Path(tracked.video).stem != source.stem:
            raise InputError(f"{file}: has tracks of {tracked.video}; give the videos' folder")
        if not video.exists():
            raise InputError(f"{file}: names the video {video}, which is missing")
        clips += _clips(video.resolve(), tracked, file)
    unique = {clip._replace(direction=""): clip for clip in clips}  # a list may not repeat one
    return sorted(unique.values(), key=lambda clip: (clip.file, clip.start))


def _clips(video: Path, tracked: Tracked, file: Path) -> Iterator[ListedClip]:
    times = [time for time, _ in every_frame(video)]
    if (last := max(max(track.boxes) for track in tracked.tracks)) >= len(times):
        raise InputError(f"{file}: has a box in frame {last + 1}, and {video} has {len(times)}")
    size = tracked.size or read_clip(video, 1).frame_size
    clock = [number / _FOLDER_FPS for number in range(len(times))] if video.is_dir() else times
    tracks = [
        {at: tuple(np.divide(box, size * 2).tolist()) for at, box in sorted(track.boxes.items())}
        for track in tracked.tracks
    ]
    by_frame = defaultdict[int, dict[int, Box]](dict)
    for number, boxes in enumerate(tracks):
        for frame, box in boxes.items():
            by_frame[frame][number] = box

    for number, (track, boxes) in enumerate(zip(tracked.tracks, tracks, strict=True)):
        for first, last, direction in headings(_moves(boxes, clock, size)):
            paths = defaultdict(list)
            for frame in range(first, last + 1):
                for other, box in by_frame[frame].items():
                    paths[other].append(box)
            crop = _around(paths.pop(number))
            movers = [box for path in paths.values() if _travels(path) for box in path]
            if (
                crop[0] < crop[2]
                and crop[1] < crop[3]
                and not any(overlap(crop, x) for x in movers)
            ):
                span = round(times[first], 3), round(times[last], 3), crop if movers else None
                yield ListedClip(
                    video, direction, *span, read_thing(track.name), labelled=BY_TRACKS
                )


def _moves(boxes: Boxes, clock: Sequence[float], size: tuple[float, float]) -> Iterator[Move]:
    (first, *others), (width, height) = boxes, np.divide(size, np.prod(size) ** 0.5)
    for last in others:
        if (seconds := clock[last] - clock[first]) >= _SHORTEST_STEP:
            x, y = np.subtract(boxes[last], boxes[first]).reshape(2, 2).mean(axis=0)
            if seconds <= _LONGEST_STEP:
                yield Move(first, last, seconds, complex(x * width, y * height))
            first = last


def _around(path: Sequence[Box]) -> Box:
    corners = *np.min(path, axis=0)[:2] - _MARGIN, *np.max(path, axis=0)[2:] + _MARGIN
    left, top, right, bottom = np.clip(corners, 0, 1).round(3).tolist()
    return left, top, right, bottom


def _travels(path: Sequence[Box]) -> bool:
    return bool(np.ptp(path, axis=0).max() > _AT_REST)
