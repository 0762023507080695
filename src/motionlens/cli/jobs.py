"""What each kind of stage does. A job imports only what it needs: most need no torch."""

from pathlib import Path
from typing import Any

from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.example import read_examples, write_examples
from motionlens.core.files import atomic, digest, remove, resumable, write_json
from motionlens.core.provenance import FILE, Run

Facts = dict[str, Any]  # what a job adds to its provenance

_CHECKPOINT = "checkpoint"  # beside a model's model.json


def run_stage(settings: Path, workers: int) -> None:
    stage = stages.read_stage(settings)
    for parent in stage.parents:
        if not parent.exists():
            raise InputError(f"{settings}: needs {parent}, which has not been built")
    run, output = Run(stage), settings.parent / stage.product
    match stage:
        case stages.Report():
            from motionlens.report.build import build

            build(stage, output / stage.name)
            run.record_with_ancestors(output / f"{stage.name}.{FILE}")
        case stages.FetchModel():
            run.record(output, **_fetch_model(stage, output))
        case stages.StorePhotos() | stages.StoreCutouts():
            run.record(output, **_store_pictures(stage, output))
        case stages.MakeInst() | stages.MakeSynBench():
            run.record(output, **_make_examples(stage, output, workers))
        case _:
            # Work in progress is valid for the very data that it was begun on.
            with resumable(
                output, digest(*(path.with_name(FILE) for path in stage.parents))
            ) as work:
                run.record(output, **_run_model(stage, output, work))


def _fetch_model(stage: stages.FetchModel, output: Path) -> Facts:
    from motionlens.models.checkpoints import fetch, needs_converting, read_config

    folder, commit = output.with_name(_CHECKPOINT), None
    remove(folder)
    if stage.random:
        from motionlens.models.tiny import write_tiny

        with atomic(source := output.with_name("random")) as scratch:
            write_tiny(stage.random, scratch)
    else:
        source = fetch(checkpoint := str(stage.checkpoint), stage.revision)
        commit = None if Path(checkpoint).is_dir() else source.name
    if needs_converting(read_config(source, str(source))):
        from motionlens.models.conversion import convert_llava

        convert_llava(source, folder)
    elif stage.random:
        source = source.rename(folder)
    else:
        folder.symlink_to(source.absolute())
    weights = {file.name: digest(file) for file in sorted(source.glob("*.safetensors"))}
    facts = {"hub_commit": commit, "weights": weights}
    write_json(output, facts)
    return facts


def _store_pictures(stage: stages.StorePhotos | stages.StoreCutouts, output: Path) -> Facts:
    from motionlens.datasets import coco, packaged, photos
    from motionlens.synth.media import read_pictures, store_pictures

    if isinstance(stage, stages.StorePhotos):
        folder, limit = stage.photos.folder, stage.photos.limit
        pictures = photos.read_photos(folder) if folder else packaged.packaged_photos()
    else:
        source, limit = stage.cutouts, stage.cutouts.limit
        pictures = packaged.packaged_cutouts()
        if source.annotations and source.images:
            pictures = coco.read_cutouts(source.annotations, source.images, source.categories)
    store_pictures(output, pictures, limit)
    stored = read_pictures(output)
    return {"pictures": len(stored), "credits": sorted({picture.credit for picture in stored})}


def _make_examples(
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


def _run_model(
    stage: stages.Encode | stages.Train | stages.Evaluate, output: Path, work: Path
) -> Facts:
    from motionlens.models.loading import load_backbone

    examples = read_examples(stage.examples)
    backbone = load_backbone(stage.model.with_name(_CHECKPOINT), stage.frame_size, stage.precision)
    match stage:
        case stages.Encode():
            from motionlens.models.features import fill_cache

            fill_cache(work / "frames", backbone, examples, f"Encoding {stage.name}")
            remove(output)
            (work / "frames").rename(output)
        case stages.Train():
            from motionlens.training.supervised import train

            train(backbone, examples, stage, output, work)
        case stages.Evaluate():
            from motionlens.evaluation.asking import evaluate

            if stage.adapter:
                from motionlens.models.tuned import load_adapter

                load_adapter(backbone, stage.adapter)
            evaluate(backbone, examples, stage, output, work)
    return {"device": backbone.device.type, "precision": backbone.precision}
