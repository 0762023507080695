"""The clips and questions that both sides get."""

from dataclasses import replace

from motionlens.core.example import ClipSource, Example, by_scene
from motionlens.core.settings import Geometry
from motionlens.core.stages import MakeSynBench
from motionlens.datasets.clips import load_clip
from motionlens.speed.racing import Setup
from motionlens.synth.scene import FPS
from motionlens.synth.synbench import synbench
from motionlens.video.encode import write_video


def scenes(count: int, clips: Geometry) -> list[Example]:
    """P-Syn's direction question, on all of a scene's frames. No clip is another's reversal,
    which would share its frames and favour us."""
    whole = clips.model_copy(update={"shown": clips.frames})
    stage = MakeSynBench(name="P-Syn", scenes=count, split="validation", seed=0, clips=whole)
    return [scene[0] for scene in by_scene(synbench(stage))]


def questions(setup: Setup, rotations: int) -> list[Example]:
    """The same, on video files."""
    stage, examples = setup.stage, []
    for example in scenes(stage.videos, stage.clips):
        file = setup.folder / f"{example.scene}.mp4"
        write_video(file, load_clip(example.source).frames, FPS)
        source = ClipSource.of_video(file, stage.clips.shown)
        examples += replace(example, source=source).rotations()[:rotations]
    return examples
