"""The stages that prepare Motion-o's data."""

from dataclasses import replace
from math import ceil
from pathlib import Path

from motionlens.cli.data_jobs import Facts
from motionlens.core.example import read_examples, write_examples
from motionlens.core.files import digest_text
from motionlens.core.motion_o import Tags, Task
from motionlens.core.pairs import Pair, write_pairs
from motionlens.core.provenance import notes_of
from motionlens.core.records import read_records
from motionlens.core.stages import motion_o
from motionlens.datasets.stgr.prompts import frozen, instruction, traced
from motionlens.datasets.stgr.rows import read_stgr, write_stgr
from motionlens.motion.traces import untagged


def run(stage: motion_o.TraceStage, output: Path, workers: int) -> Facts:
    """A stage passes on its parents' notes, so that they reach the tables."""
    notes: list[str] = []
    match stage:
        case motion_o.MakeStories():
            _make_stories(stage, output)
        case motion_o.ReadStgr():
            from motionlens.datasets.stgr.reading import read

            rows, notes = read(stage, workers)
            write_stgr(output, rows)
        case motion_o.Densify():
            from motionlens.datasets.stgr.masks import densify

            rows, notes = densify(read_stgr(stage.rows), stage)
            write_stgr(output, rows)
        case motion_o.MixStgr():
            from motionlens.datasets.stgr.mixing import mixed

            examples, notes = mixed(read_stgr(stage.rows), stage)
            write_examples(output, examples)
        case motion_o.Instruct():
            _instruct(stage, output)
        case motion_o.PairAnswers():
            _pair_answers(stage, output)
            return {}
    inherited = [note for parent in stage.parents for note in notes_of(parent)]
    return {"notes": list(dict.fromkeys([*inherited, *notes]))}


def _make_stories(stage: motion_o.MakeStories, output: Path) -> None:
    """Frozen twins are listed wherever they are shown, so that their frames are encoded too."""
    from motionlens.synth.stories import story_row

    examples = []
    told: Tags = "discrete" if stage.tags else "none"
    for row, source in (story_row(stage, number + 1) for number in range(stage.count)):
        if not stage.tags:
            row["reasoning_process"] = untagged(row["reasoning_process"])
        examples.append(example := traced(row, source, None if stage.brief else told))
        times = [keyframe["time"] for keyframe in row["key_frames"]]
        examples += [] if stage.use == "sft" else [frozen(example, times)]
    write_examples(output, examples)


def _instruct(stage: motion_o.Instruct, output: Path) -> None:
    """A share is of the videos, and has the two that an interval needs."""
    examples, opening = read_examples(stage.examples), instruction(Task.SPATIO_TEMPORAL, stage.tags)
    videos = sorted({x.scene for x in examples}, key=lambda x: digest_text(f"{stage.seed} {x}"))
    drawn = set(videos[: max(2, ceil(stage.share * len(videos)))])
    kept = (example for example in examples if example.scene in drawn)
    write_examples(output, (replace(x, wording=opening + x.text) for x in kept))


def _pair_answers(stage: motion_o.PairAnswers, output: Path) -> None:
    """An empty answer is wrong, and needs no judge."""
    from motionlens.evaluation.grounding import answer_in

    replies = read_records(stage.records).set_index("example")["reply"].map(answer_in).str.strip()
    pairs = (
        Pair(x.id, x.question, f"True answer: {x.answer}\nAnswer to grade: {replies[x.id]}")
        for x in read_examples(stage.examples)
        if x.task == "what" and replies.get(x.id)
    )
    write_pairs(output, pairs)
