"""Turning a user's tracks into clips, each cropped so that it shows one way of moving."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from motionlens.core.errors import InputError, about
from motionlens.core.folders import PHOTO_SUFFIXES, VIDEO_SUFFIXES, printable
from motionlens.core.progress import track
from motionlens.datasets.clip_lists.answers import read_thing
from motionlens.datasets.clip_lists.reading import BY_TRACKS, ListedClip
from motionlens.datasets.clip_lists.track_clips.fitting import fit
from motionlens.datasets.clip_lists.track_clips.footage import Footage
from motionlens.datasets.clip_lists.track_clips.framing import Dropped, Framed, Framer
from motionlens.datasets.clip_lists.track_clips.surroundings import Surroundings
from motionlens.datasets.clip_lists.track_clips.things import areas_within
from motionlens.datasets.clip_lists.track_files.contents import Tracked
from motionlens.datasets.clip_lists.track_files.mot import sequence_frames, with_sequence_info
from motionlens.datasets.clip_lists.track_files.reading import read_tracks
from motionlens.video.reading import open_timeline

_FRAME_FOLDERS = ("img1", "images")  # in MOT's and CVAT's exports
_SHARED = 0.7  # of two clips' frames and of their crops, above which one repeats the other
_NO_SPAN = "no track goes a tenth of the frame in one direction, over half a second or more"


def clips_by_tracks(
    source: Path, file: Path, tally: dict[str, Any] | None = None
) -> list[ListedClip]:
    """Make the clips of the video `source`, or of the videos in it that `file` names.

    Print how many spans each rule dropped, or raise an InputError that says so if none is left.
    The same counts are added to `tally`.
    """
    read = read_tracks(file)
    videos = [_video_of(tracked, source, file, is_only=len(read) == 1) for tracked in read]
    clips, dropped, empty = list[ListedClip](), Counter[Dropped](), []
    pairs = list(zip(read, videos, strict=True))
    for tracked, video in track(pairs, "Reading the videos") if len(pairs) > 1 else pairs:
        outcomes = list(_outcomes(tracked, video, file))
        kept = [x for x in outcomes if isinstance(x, ListedClip)]
        clips += kept
        dropped.update(x for x in outcomes if isinstance(x, Dropped))
        if not kept:
            empty.append(video)
    tracks, spans = sum(len(x.tracks) for x in read), len(clips) + dropped.total()
    if not spans:
        raise InputError(f"{file}: has no clip, since {_NO_SPAN}")
    lines = [f"{tracks} track(s) have {spans} clear span(s), which give {len(clips)} clip(s)"]
    lines += [f"  {dropped[rule]} dropped because {rule.value}" for rule in Dropped]
    if not clips:
        raise InputError(f"{file}: has no clip: " + "\n".join(lines))
    lines += [f"  no clip in {printable(video)}" for video in empty]
    print(f"{file}: " + "\n".join(lines), file=sys.stderr)
    if tally is not None:
        tally["tracks"], tally["spans"] = tracks, spans
        tally["dropped"] = {rule.name.lower(): dropped[rule] for rule in Dropped}
        tally["videos_without_clips"] = [printable(video) for video in empty]
    return sorted(clips, key=lambda clip: (clip.file, clip.start))


def _video_of(tracked: Tracked, source: Path, file: Path, is_only: bool) -> Path:
    """Find the video or the folder of frames that some tracks belong to."""
    if not source.exists():
        raise InputError(f"{source}: is missing")
    if not tracked.video:
        return _frames_in(source)
    name = Path(PureWindowsPath(tracked.video).as_posix())
    if source.is_dir():
        for path in source / name, source / name.name:
            with_suffix = (Path(f"{path}{x}") for x in VIDEO_SUFFIXES)
            if found := next(filter(Path.exists, [path, *with_suffix]), None):
                return _frames_in(found)
    own = source.resolve()
    names = {source.stem, own.name, own.stem, *[own.parent.name] * (own.name in _FRAME_FOLDERS)}
    if is_only and {name.name, name.stem} & names and (source.is_file() or _is_sequence(source)):
        return _frames_in(source)
    if source.is_dir():
        raise InputError(f"{file}: names the video {source / name}, which is missing")
    raise InputError(f"{file}: has tracks of {tracked.video}; give the videos' folder")


def _frames_in(path: Path) -> Path:
    """Return a video or a folder of frames, given that or the sequence's folder around it."""
    inner = [sequence_frames(path), *(path / x for x in _FRAME_FOLDERS)] if path.is_dir() else []
    return next(filter(Path.is_dir, inner), path).resolve()


def _is_sequence(folder: Path) -> bool:
    return any(x.suffix.lower() in PHOTO_SUFFIXES for x in _frames_in(folder).iterdir())


def _outcomes(tracked: Tracked, video: Path, file: Path) -> Iterator[ListedClip | Dropped]:
    """Yield for each clear span its clip, or the rule that dropped it."""
    states_nothing = not (tracked.size or tracked.fps or tracked.length or tracked.pictures)
    if states_nothing and video.is_dir() and sequence_frames(video.parent) == video:
        tracked = with_sequence_info(tracked, video.parent)  # a tracker's results lie elsewhere
    with open_timeline(video) as timeline:
        footage = Footage(video, timeline)
        with about(file):
            things, clock, are_shown = fit(tracked, footage)
        framer = Framer(Surroundings(footage, things, clock, are_shown), clock, footage.size)
        spans = sorted((x for thing in things for x in framer.spans(thing)), key=lambda x: x.first)
        recent = list[Framed]()
        for span in track(spans, f"Framing the spans of {video.name}"):
            recent = [x for x in recent if x.span.last > span.first]
            if isinstance(framed := framer.framed(span), Dropped):
                yield framed
            elif _repeats(framed, recent):
                yield Dropped.REPEATED
            else:
                recent.append(framed)
                start, end = footage.times[[framed.span.first, framed.span.last]].round(3).tolist()
                thing = "".join(filter(str.isprintable, read_thing(span.thing.name)))
                yield ListedClip(
                    video, span.direction, start, end, framed.crop, thing, labelled=BY_TRACKS
                )


def _repeats(new: Framed, others: Sequence[Framed]) -> bool:
    """Whether another clip asks the same of nearly the same frames and crop."""
    for other in others:
        crops = np.array([x.crop or (0, 0, 1, 1) for x in (new, other)], float)
        firsts, lasts = (new.span.first, other.span.first), (new.span.last, other.span.last)
        shared_frames = (min(lasts) - max(firsts)) / (max(lasts) - min(firsts))
        largest = (crops[:, 2:] - crops[:, :2]).prod(axis=1).max()
        shared_crop = areas_within(crops[0], crops[1]) / largest
        is_same_thing = read_thing(new.span.thing.name) == read_thing(other.span.thing.name)
        is_same_way = new.span.direction == other.span.direction
        if is_same_thing and is_same_way and min(shared_frames, shared_crop) > _SHARED:
            return True
    return False
