"""Loading the frames of a ClipSource, and their optical flow."""

import json
from dataclasses import replace

import numpy as np

from motionlens.core.example import ClipSource
from motionlens.synth.scene import Scene
from motionlens.synth.stories import Story
from motionlens.synth.world import World
from motionlens.video.clip import Clip, sample_evenly
from motionlens.video.edges import with_edges
from motionlens.video.film import Film, read_film, shrink
from motionlens.video.flow import Field, optical_flow
from motionlens.video.flow_details import details
from motionlens.video.photo import open_photo
from motionlens.video.reading import check_span, read_clip
from motionlens.video.timeline import Pixels

_EDITS = ("crop", "pixels", "origin", "mirrored")  # the keys of a locator that no reader takes
_DRAWN: dict[str, type[Scene | Story | World]] = {"scene": Scene, "story": Story, "world": World}


def load_clip(source: ClipSource) -> Clip:
    clip = _load_frames(source)
    return clip if source.edges == "plain" else with_edges(clip, source.edges)


def load_ends(source: ClipSource) -> Clip:
    """Load the first and last frames. Raise InputError if any part of the clip cannot be read."""
    ends = _load_frames(replace(source, sampled=2, order=(0, 1)))
    if source.kind == "video":
        where = json.loads(source.locator)
        check_span(where["path"], where.get("start"), where.get("end"))
    return ends


def load_flow(source: ClipSource, detailed: bool = False) -> Field | None:
    """Compute the optical flow around each frame that is shown. A single frame has none."""
    if len(source.order) < 2:
        return None
    return optical_flow(_film(source), source.order, details if detailed else None)


def _film(source: ClipSource) -> Film:
    if source.kind != "video":
        drawn = _DRAWN[source.kind].from_json(source.locator)
        frames = drawn.render(drawn.frames).frames
        return Film(list(map(shrink, frames)), sample_evenly(len(frames), source.sampled))
    where = json.loads(source.locator)
    crop, _, _, axis = (where.pop(key, None) for key in _EDITS)
    film = read_film(source.sampled, crop, **where)
    return film._replace(frames=[_mirrored(frame, axis) for frame in film.frames])


def _load_frames(source: ClipSource) -> Clip:
    if drawn := _DRAWN.get(source.kind):
        return drawn.from_json(source.locator).render(source.sampled).reordered(source.order)
    where = json.loads(source.locator)
    crop, pixels, origin, axis = (where.pop(key, None) for key in _EDITS)
    if source.kind == "photo":
        clip = Clip(np.array([open_photo(source.file)]), (0.0,))
    else:
        clip = read_clip(frames=source.sampled, **where).reordered(source.order)
    if origin:
        clip = Clip(clip.frames, tuple(max(0, time - origin) for time in clip.times))
    clip = clip.cropped(crop) if crop else clip
    clip = Clip(_mirrored(clip.frames, axis), clip.times)
    return clip.shrunk(pixels) if pixels else clip


def _mirrored(frames: Pixels, axis: str | None) -> Pixels:
    return np.flip(frames, {"x": -2, "y": -3}[axis]).copy() if axis else frames
