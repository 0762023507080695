"""From a ClipSource to its frames."""

from motionlens.core.example import ClipSource
from motionlens.synth.scene import Scene
from motionlens.video.clip import Clip


def load_clip(source: ClipSource) -> Clip:
    return Scene.from_json(source.locator).render(source.sampled).reordered(source.order)
