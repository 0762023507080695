"""The stages that fetch a model or run it here."""

from pathlib import Path

from motionlens.cli.data_jobs import Facts
from motionlens.core import stages
from motionlens.core.example import read_examples
from motionlens.core.files import atomic, digest, remove, write_json
from motionlens.core.records import write_records

_CHECKPOINT = "checkpoint"  # beside a model's model.json


def fetch_model(stage: stages.FetchModel, output: Path) -> Facts:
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


def run_model(
    stage: stages.Encode | stages.Train | stages.Evaluate, output: Path, work: Path
) -> Facts:
    if not (examples := read_examples(stage.examples)):  # an optional dataset is absent
        if isinstance(stage, stages.Encode):
            output.mkdir(exist_ok=True)
        else:
            write_records(output, [])
        return {}

    from motionlens.models.loading import load_backbone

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
