"""The ways in which a file's frame numbers and pixels can be those of a video.

Each function returns every way that agrees with what the file states, or raises an InputError that
names the contradiction.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from motionlens.core.errors import InputError
from motionlens.datasets.clip_lists.track_clips.footage import UNTURNED, Footage
from motionlens.datasets.clip_lists.track_files.contents import Tracked

Floats = NDArray[np.float64]

STATE_THE_SIZE = "state the labelled frames' size, as imWidth and imHeight in a seqinfo.ini for MOT"
MISCOUNT = 2  # frames by which two decoders may disagree on a video's length

_FOLDER_FPS = 25  # of a folder of frames whose tracks state no rate
_SAME = 0.02  # the share by which two rates or two proportions may differ
_STRAY_SHARE = 0.02  # of the boxes, which may lie outside frames whose size is not stated


class Timing(NamedTuple):
    words: str
    indices: dict[int, int]  # the video's frame for each of the file's
    clock: Floats  # seconds, for each of the video's frames


class Placing(NamedTuple):
    words: str
    size: tuple[float, float]  # of the labelled frames
    turn: NDArray[np.int_]
    is_doubtful: bool = False  # many boxes lie outside the frame

    def shown(self, boxes: Floats) -> Floats:
        """Convert boxes in the file's pixels to fractions of the frame as it is shown."""
        points = (boxes.reshape(-1, 2, 2) / self.size - 0.5) @ self.turn + 0.5
        return np.concatenate([points.min(axis=1), points.max(axis=1)], axis=1)


def timings(tracked: Tracked, footage: Footage) -> list[Timing]:
    ways = _in_folder(tracked, footage) if footage.is_folder else _in_video(tracked, footage)
    distinct = list[Timing]()
    for way in ways:
        if way.indices and not any(_are_alike(way, other) for other in distinct):
            distinct.append(way)
    if not distinct:
        last = tracked.frames()[-1] + tracked.first_number
        raise InputError(f"has a box in frame {last}, and {footage.path} has {len(footage)}")
    return distinct


def _are_alike(one: Timing, other: Timing) -> bool:
    shared = one.indices.keys() & other.indices.keys()
    return bool(shared) and all(abs(one.indices[x] - other.indices[x]) <= MISCOUNT for x in shared)


def _in_video(tracked: Tracked, footage: Footage) -> list[Timing]:
    frames, times, count = tracked.frames(), footage.times, len(footage)
    length = tracked.length or max(frames[-1], *tracked.pictures, 0) + 1
    rate = (count - 1) / times[-1] if count > 1 else 0
    in_order = Timing("frame for frame", _within(frames, frames, count), times)
    is_as_long = abs(length - count) <= MISCOUNT and (tracked.length or frames[-1] < count)
    if is_as_long and not tracked.selection:
        return [in_order]  # whatever its rate, the video has the frames that were labelled
    if tracked.fps and rate and abs(rate / tracked.fps - 1) > _SAME:
        if abs(length / tracked.fps - count / rate) > MISCOUNT / min(rate, tracked.fps):
            if tracked.length:
                raise InputError(
                    f"is for {length} frames at {tracked.fps:g} a second, and {footage.path} has "
                    f"{count} at {rate:.4g}; give the video that was labelled"
                )
            by_frame = [in_order] if frames[-1] < count else []
            return [_by_time(frames, tracked.fps, times), *by_frame]
        return [_by_time(frames, tracked.fps, times)]
    if tracked.length:
        raise InputError(
            f"is for {length} frames, and {footage.path} has {count}, so it is not known in which "
            "of them the tracks begin; give the video that was labelled"
        )
    if (taken := tracked.selection) and taken[-1] >= count + MISCOUNT:
        if len(taken) != count:
            raise InputError(
                f"is for frames {taken[0]} to {taken[-1]}, and {footage.path} has {count}; "
                "give the video that was labelled"
            )
        positions = [(frame - taken.start) // taken.step for frame in frames]
        return [Timing("by the task's frames", _within(frames, positions, count), times)]
    ways = [in_order] if frames[-1] < count else []
    if tracked.pictures and max(tracked.pictures.values()) <= count:
        named = [min(tracked.pictures[frame], count - 1) for frame in frames]
        ways.append(Timing("by the numbers in their names", _within(frames, named, count), times))
    return ways


def _by_time(frames: Sequence[int], fps: float, times: Floats) -> Timing:
    beyond = np.append(times, times[-1] + (MISCOUNT + 1) / fps)
    exact = np.interp(np.divide(frames, fps), beyond, range(len(beyond)))
    # Where several labelled frames fall on one of the video's, the nearest is written last.
    order = np.argsort(-np.abs(exact - exact.round()), kind="stable")
    nearest = {round(exact[at]): frames[at] for at in order}
    indices = _within(list(nearest.values()), list(nearest), len(times))
    is_whole = frames[-1] / fps <= beyond[-1] + times[-1] / len(times)
    return Timing(f"by time, at the stated {fps:g} a second", indices if is_whole else {}, times)


def _in_folder(tracked: Tracked, footage: Footage) -> list[Timing]:
    frames, count, fps = tracked.frames(), len(footage), tracked.fps or _FOLDER_FPS
    position_of = {number: index for index, number in enumerate(footage.numbers or [])}

    def by_name(numbers: Sequence[int]) -> Timing:
        indices = _within(frames, [position_of.get(number, -1) for number in numbers], count)
        # The folder may hold only every tenth frame, say, which are then ten periods apart.
        apart = np.diff(list(indices)) / np.maximum(1, np.diff(list(indices.values())))
        stride = max(1, np.median(apart)) if len(apart) else 1
        return Timing("by the numbers in their names", indices, np.arange(count) * stride / fps)

    if tracked.pictures and position_of:
        named = by_name([tracked.pictures[frame] for frame in frames])
        if len(named.indices) == len(frames):
            return [named]
    in_order = Timing("frame for frame", _within(frames, frames, count), np.arange(count) / fps)
    numbers = footage.numbers or range(1, count + 1)
    is_plain = numbers[0] <= 1 and numbers[-1] - numbers[0] == count - 1
    named = by_name([frame + tracked.first_number for frame in frames])
    is_named = not is_plain and len(named.indices) == len(frames)
    if tracked.length and tracked.length != count:
        if not is_plain and numbers[-1] <= tracked.length and named.indices:
            return [named]  # the folder has a part of the sequence
        raise InputError(
            f"is for {tracked.length} frames, and {footage.path} has {count}; "
            "give the frames that were labelled"
        )
    if frames[-1] >= count:
        return [named] if not is_plain and (is_named or _has_holes_only(named, frames)) else []
    if is_plain or (tracked.length and not is_named):
        return [in_order]
    return [in_order, named]


def _has_holes_only(named: Timing, frames: Sequence[int]) -> bool:
    """Whether a folder that lacks some of the labelled frames still has the first or the last."""
    return frames[0] in named.indices or frames[-1] in named.indices


def _within(frames: Sequence[int], indices: Sequence[int], count: int) -> dict[int, int]:
    return {frame: at for frame, at in zip(frames, indices, strict=True) if 0 <= at < count}


def placings(tracked: Tracked, footage: Footage) -> list[Placing]:
    boxes = np.array([x.box for track in tracked.tracks for x in track.sightings.values()])
    if boxes.max() <= 2 and not (tracked.size and max(tracked.size) <= 1):
        raise InputError("its boxes are fractions of the frame, and must be in pixels")
    ways, shown = _frames_seen_by_tools(footage), "{} x {}".format(*footage.size)
    if size := tracked.size:
        stated = "{:g} x {:g}".format(*size)
        alike = [x for x in ways if _have_one_shape(x.size, size)]
        if not alike:
            raise InputError(
                f"is for frames of {stated}, and those of {footage.path} are {shown}, which is "
                "another shape; give the video that was labelled"
            )
        ways = list({x.turn.tobytes(): x._replace(size=size) for x in alike}.values())
    shares = [_share_outside(boxes, way.size) for way in ways]
    if min(shares) > 0.5:
        frame = f"the frames of {stated} that it states" if size else f"{footage.path}'s {shown}"
        advice = "" if size else f"; {STATE_THE_SIZE}"
        raise InputError(f"{min(shares):.0%} of its boxes lie outside {frame}{advice}")
    fitting = [way for way, x in zip(ways, shares, strict=True) if size or x <= _STRAY_SHARE]
    return fitting or [way._replace(is_doubtful=True) for way in ways]


def _frames_seen_by_tools(footage: Footage) -> list[Placing]:
    """List the frames that a labelling tool may have had. Some turn or widen them, some do not."""
    is_sideways = not footage.turn[0, 0]
    upright = footage.stored_size[::-1] if is_sideways else footage.stored_size
    ways = [Placing("as they are shown", footage.size, UNTURNED)]
    if has_wide_pixels := not _have_one_shape(upright, footage.size):
        ways.append(Placing("before their pixels are widened", upright, UNTURNED))
    if (footage.turn != UNTURNED).any():
        ways.append(Placing("before they are turned", footage.stored_size, footage.turn))
        if has_wide_pixels:
            widened = footage.size[::-1] if is_sideways else footage.size
            ways.append(Placing("widened, before they are turned", widened, footage.turn))
    return ways


def _have_one_shape(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) <= _SAME


def _share_outside(boxes: Floats, size: tuple[float, float]) -> float:
    return float(np.mean(((boxes[:, :2] >= size) | (boxes[:, 2:] <= 0)).any(axis=1)))
