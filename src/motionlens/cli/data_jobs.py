"""The stages that fetch, generate or read data."""

import sys
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from motionlens.core import stages
from motionlens.core.example import by_scene, read_examples, write_examples
from motionlens.core.files import atomic, resumable, write_text
from motionlens.core.provenance import notes_of
from motionlens.core.records import write_records

Facts = dict[str, Any]  # what a job adds to its provenance; its `notes` stand beside the tables

_STAND_IN = "STAND-IN.txt"
_NOT_REAL = "these are generated stand-ins, not the benchmark"
_ABSENT = "ABSENT.txt"  # all that an optional dataset's folder holds if it could not be fetched


def fetch_dataset(stage: stages.FetchDataset, output: Path) -> Facts:
    if stage.stand_in:
        from motionlens.datasets.stand_ins import STAND_INS

        with atomic(output) as scratch:
            STAND_INS[stage.name](scratch)
            write_text(scratch / _STAND_IN, _NOT_REAL)
        return {"notes": [_NOT_REAL]}

    from motionlens.datasets.download import Unreachable, download

    try:
        with resumable(output, "downloads") as work:
            download(stage.downloads, output, work)
    except Unreachable as error:
        if not stage.if_unreachable:
            raise
        print(f"{error}; going on without it", file=sys.stderr)
        cure = f"{stage.if_unreachable}. To try again, delete {stage.folder}"
        with atomic(output) as scratch:
            write_text(scratch / _ABSENT, f"it could not be downloaded; {cure}")
    return {}


def read_benchmark(stage: stages.ReadBenchmark, output: Path, workers: int) -> Facts:
    from motionlens.datasets.assembly import assemble

    marks = [file for name in (_ABSENT, _STAND_IN) if (file := stage.dataset / name).exists()]
    examples, notes = ([], []) if stage.dataset / _ABSENT in marks else assemble(stage, workers)
    write_examples(output, examples)
    return {"examples": len(examples), "notes": [*(x.read_text("utf-8") for x in marks), *notes]}


def read_clips(stage: stages.ReadClips, output: Path) -> Facts:
    from motionlens.datasets.own import questions

    examples = questions.read_clips(stage)
    write_examples(output, examples)
    return {"examples": len(examples)}


def store_pictures(stage: stages.StorePhotos | stages.StoreCutouts, output: Path) -> Facts:
    from motionlens.datasets import coco, packaged, photos
    from motionlens.datasets.copy import Copy
    from motionlens.synth import media

    if isinstance(stage, stages.StorePhotos):
        folder, limit = stage.photos.folder or stage.dataset, stage.photos.limit
        pictures = photos.read_photos(folder) if folder else packaged.packaged_photos()
    else:
        source, limit = stage.cutouts, stage.cutouts.limit
        pictures = packaged.packaged_cutouts()
        if stage.dataset:
            copy = Copy(stage.dataset, frames=1)
            masks, images = map(copy.annotation, ("instances_val2017.json", "val2017"))
            pictures = coco.read_cutouts(masks, images, source.categories)
        elif source.annotations and source.images:
            pictures = coco.read_cutouts(source.annotations, source.images, source.categories)
    media.store_pictures(output, pictures, limit)
    stored = media.read_pictures(output)
    return {"pictures": len(stored), "credits": sorted({picture.credit for picture in stored})}


def make_examples(
    stage: stages.MakeInst | stages.MakeSynBench, output: Path, workers: int
) -> Facts:
    from motionlens.synth.inst import modirect_inst
    from motionlens.synth.synbench import order_controls, synbench

    if isinstance(stage, stages.MakeInst):
        examples = modirect_inst(stage.mix, stage.clips, stage.seed, workers)
    else:
        examples = order_controls(stage) if stage.name == "order_controls" else synbench(stage)
    write_examples(output, examples)
    return {"examples": len(examples)}


def read_videochat2(stage: stages.ReadVideoChat2, output: Path, workers: int) -> Facts:
    from motionlens.datasets.videochat2 import sample

    examples, notes = sample(stage, workers)
    write_examples(output, examples)
    return {"examples": len(examples), "notes": notes}


def use_flow(stage: stages.AnswerByFlow | stages.TellFlow, output: Path, workers: int) -> Facts:
    from motionlens.evaluation.baselines import answer_by_flow, tell_flow

    examples = read_examples(stage.examples)
    if isinstance(stage, stages.TellFlow):
        write_examples(output, tell_flow(examples, workers))
    else:
        write_records(output, answer_by_flow(examples, workers))
    return {}


def blend(stage: stages.Blend, output: Path) -> Facts:
    parts = [by_scene(read_examples(part)) for part in stage.parts]
    scenes = list(chain.from_iterable(parts))
    if stage.keeps_order:
        places = [(index + 0.5) / len(part) for part in parts for index in range(len(part))]
        scenes = [scenes[index] for index in sorted(range(len(scenes)), key=places.__getitem__)]
    else:
        Random(stage.seed).shuffle(scenes)
    write_examples(output, chain.from_iterable(scenes))
    return {"notes": [note for part in stage.parts for note in notes_of(part)]}
