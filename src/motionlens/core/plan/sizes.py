"""How much work a stage is, told from the settings alone."""

from math import ceil
from pathlib import Path
from typing import NamedTuple

from motionlens.core import stages
from motionlens.core.catalogue import BENCHMARKS
from motionlens.core.diagnosis import PROMPTS
from motionlens.core.plan.data import ORDER_CONTROLS
from motionlens.core.plan.reports import Plan
from motionlens.core.shard import Shard, shards
from motionlens.core.stages.motion_o import Instruct, MixStgr

# A scene's clips and questions. P-Syn is also asked for the direction as a word, and for colours.
_IN_A_SCENE = {"P-Syn": (2, 15), ORDER_CONTROLS: (4, 16)}
_IN_OTHER_SCENES = (2, 8)
_SHORT_REPLY, _CLIPS_A_TRACE = 256, 4  # tokens; what a longer reply counts as in a job's share


class Size(NamedTuple):
    clips: int
    questions: int
    frames: int  # of a clip


def size_of(plan: Plan, examples: Path) -> Size:
    """Exact for SynBench and for a mix's clips; rough for a public benchmark."""
    match stage := plan.stages[examples.parent]:
        case stages.MakeSynBench():
            clips, questions = _IN_A_SCENE.get(stage.name, _IN_OTHER_SCENES)
            return Size(clips * stage.scenes, questions * stage.scenes, stage.clips.shown)
        case stages.MakeInst():
            clips = sum(part.scenes * part.visits * part.clips_in_a_scene for part in stage.mix)
            return Size(clips, clips, stage.clips.shown)
        case stages.MakeStories():
            clips = stage.count * (1 if stage.use == "sft" else 2)  # with their frozen twins
            return Size(clips, clips, stage.clips.shown)
        case stages.ReadVideoChat2():
            return Size(stage.rows, stage.rows, stage.frames)
        case stages.Blend():
            sizes = [size_of(plan, part) for part in stage.parts]
            return Size(
                sum(x.clips for x in sizes), sum(x.questions for x in sizes), sizes[0].frames
            )
        case MixStgr():
            rows = sum(stage.mix.counts.values())
            return Size(rows, rows, stage.frames)
        case Instruct():
            clips, questions, frames = size_of(plan, stage.examples)
            return Size(ceil(stage.share * clips), ceil(stage.share * questions), frames)
        case stages.TellFlow():
            return size_of(plan, stage.examples)
        case stages.Rephrase():
            whole = size_of(plan, stage.examples)
            clips = min(whole.clips, 2 * (stage.scenes or whole.clips))
            if stage.form == "descriptions":
                return Size(ceil(clips / 2), ceil(clips / 2), whole.frames)
            forms = {"letters": 1, "formats": 2, "scaffolds": len(PROMPTS)}.get(stage.form, 1)
            return Size(clips, clips * forms * (stage.rotations or 4), whole.frames)
    assert isinstance(stage, stages.ReadBenchmark)
    if known := BENCHMARKS.get(stage.name):
        return Size(known.clips, known.questions, stage.frames)
    return Size(1, 1, stage.frames)  # a clip to describe


def work_of(plan: Plan, stage: stages.ModelStage) -> Size:
    size = size_of(plan, stage.examples)
    part = stage.held_out if isinstance(stage, stages.Steer) else 1
    part *= stage.recipe.epochs if isinstance(stage, stages.Train) else 1
    return Size(ceil(part * size.clips), ceil(part * size.questions), size.frames)


def shards_of(plan: Plan, stage: stages.Sharded) -> list[Shard]:
    limit, (clips, questions, _) = plan.settings.clips_per_job, work_of(plan, stage)
    if isinstance(stage, stages.Evaluate) and stage.max_new_tokens > _SHORT_REPLY:
        clips = _CLIPS_A_TRACE * questions
    return shards(ceil(clips / limit) if limit else 1)
