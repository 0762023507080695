"""From a ClipSource to its frames."""

import json

from motionlens.core.example import ClipSource
from motionlens.synth.scene import Scene
from motionlens.synth.stories import Story
from motionlens.video.clip import Clip
from motionlens.video.edges import with_edges
from motionlens.video.reading import read_clip


def load_clip(source: ClipSource) -> Clip:
    clip = _footage(source)
    return clip if source.edges == "plain" else with_edges(clip, source.edges)


def _footage(source: ClipSource) -> Clip:
    if source.kind == "scene":
        return Scene.from_json(source.locator).render(source.sampled).reordered(source.order)
    if source.kind == "story":
        return Story.from_json(source.locator).render(source.sampled).reordered(source.order)
    where = json.loads(source.locator)
    crop = where.pop("crop", None)
    clip = read_clip(frames=source.sampled, **where).reordered(source.order)
    return clip.cropped(crop) if crop else clip
