"""The stages that fetch a model or run it here."""

import gc
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from motionlens.cli import diagnosis_jobs
from motionlens.cli.data_jobs import Facts
from motionlens.cli.options import Options
from motionlens.cluster import ranks
from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.example import Example, read_examples
from motionlens.core.files import (
    digest,
    read_json,
    remove,
    remove_half_written,
    work_folder,
    write_json,
)
from motionlens.core.provenance import FILE, Run
from motionlens.core.records import batches, join_records
from motionlens.core.shard import WHOLE, Shard, shards
from motionlens.core.stages.models import CHECKPOINT

if TYPE_CHECKING:
    from motionlens.models.backbone import Backbone


def link_adapter(stage: stages.LinkAdapter, output: Path) -> Facts:
    remove(output)
    output.symlink_to(stage.of)
    return {}


def race(stage: stages.Race, output: Path, gpus: int) -> Facts:
    from motionlens.speed.cases import measure

    _require_gpus(stage, gpus)
    return measure(stage, stage.model and stage.model.with_name(CHECKPOINT), output)


def train(stage: stages.Train | stages.Reinforce, output: Path, run: Run, options: Options) -> None:
    if isinstance(stage, stages.Reinforce) and options.zero != 2:
        raise InputError("--zero: GSPO runs under ZeRO-2 alone, since ranks sample unequal lengths")
    _require_gpus(stage, options.gpus)
    count = max(1, options.gpus) * options.nodes
    if count > 1 and not ranks.is_rank():
        ranks.launch(max(1, options.gpus), options.nodes, shared=output.parent)
        return

    with ranks.as_rank() if count > 1 else nullcontext(0) as rank:
        work, backbone = _work(stage, output), _load(stage)
        examples = read_examples(stage.examples)
        gc.set_threshold(700)  # Python's own again, since a cycle may hold a step's activations
        if isinstance(stage, stages.Reinforce):
            from motionlens.training.gspo import reinforce

            reinforce(backbone, examples, stage, output, work)
        else:
            from motionlens.training import supervised

            supervised.train(backbone, examples, stage, output, work, zero=options.zero)
        if rank == 0:
            zero = options.zero if count > 1 else None
            run.record(output, **_facts(backbone), ranks=count, zero=zero)
            remove(work.parent)


def run_or_merge(stage: stages.Sharded, output: Path, run: Run, options: Options) -> None:
    """Run a shard, or merge those that have run, or with neither option do all of it."""
    work = _work(stage, output)
    if options.merge:
        facts = _of_shards([output.parent / shard.report for shard in shards(options.merge)])
    else:
        _require_gpus(stage, options.gpus)
        facts = _run_shard(stage, work, options.shard or WHOLE, options.cache_gb)
    if options.shard:
        write_json(output.parent / options.shard.report, run.describe(**facts))
        return
    _merge(stage, work, output)
    run.record(output, **facts)
    remove(work.parent)


def _merge(stage: stages.Sharded, work: Path, output: Path) -> None:
    parts = [frames := work / "frames"]
    if isinstance(stage, stages.Asking):
        parts = list(batches(_examples(stage), stage.batch_size, work))
    if not all(map(Path.exists, parts)):
        raise InputError(
            f"{work}: lacks its shards' work; delete {output.parent}/shards to redo it"
        )
    if isinstance(stage, stages.StoreStates):
        diagnosis_jobs.merge_states(stage, parts, output)
    elif isinstance(stage, stages.Asking):
        join_records(parts, output)
    else:
        remove_half_written(frames)
        remove(output)
        frames.rename(output)


def _run_shard(stage: stages.Sharded, work: Path, shard: Shard, cache_gb: float | None) -> Facts:
    (work / "frames").mkdir(exist_ok=True)
    if not (examples := _examples(stage)):  # an optional dataset is absent
        return {}
    backbone = _load(stage)
    if isinstance(stage, stages.Encode):
        left = _encode(backbone, examples, stage, work / "frames", shard, cache_gb)
        return _facts(backbone) | {"uncached_scenes": left}
    if isinstance(stage, stages.StoreStates):
        diagnosis_jobs.store_states(backbone, examples, stage, work, shard)
    elif isinstance(stage, stages.Steer):
        diagnosis_jobs.steer(backbone, examples, stage, work, shard)
    elif isinstance(stage, stages.Evaluate):
        from motionlens.evaluation.asking import evaluate

        evaluate(backbone, examples, stage, work, shard)
    return _facts(backbone)


def _encode(
    backbone: "Backbone",
    examples: list[Example],
    stage: stages.Encode,
    folder: Path,
    shard: Shard,
    cache_gb: float | None,
) -> int:
    from motionlens.models.cache import Budget
    from motionlens.models.features import fill_cache

    label, root = f"Encoding {stage.name}", stage.folder.parent
    budget = None if cache_gb is None else Budget(root, cache_gb)
    if left := fill_cache(folder, backbone, examples, label, shard, stage.reuses, budget):
        cause = f"{root} has reached cache_gb ({cache_gb:g})"
        print(f"{label}: {cause}; up to {left} scene(s) are encoded at each use", file=sys.stderr)
    return left


def _examples(stage: stages.Sharded) -> list[Example]:
    if isinstance(stage, stages.Steer):
        return diagnosis_jobs.held_out(stage)
    return read_examples(stage.examples)


def _of_shards(files: list[Path]) -> Facts:
    """The first shard's facts, with the time and memory of all, and each one's own."""
    if missing := [file for file in files if not file.exists()]:
        raise InputError(f"{missing[0]}: is missing, so that shard has not finished")
    runs = [read_json(file) for file in files]
    for facts in runs:
        del facts["format"], facts["settings"]
    totals = {
        "finished": max(facts["finished"] for facts in runs),
        "seconds": sum(facts["seconds"] for facts in runs),
        "peak_memory_mb": max(facts["peak_memory_mb"] for facts in runs),
    }
    if "uncached_scenes" in runs[0]:
        totals["uncached_scenes"] = sum(facts.get("uncached_scenes", 0) for facts in runs)
    return runs[0] | totals | ({"shards": runs} if len(runs) > 1 else {})


def _work(stage: stages.ModelStage, output: Path) -> Path:
    """Work in progress is valid for the very data that it was begun on."""
    return work_folder(output, digest(*(parent.with_name(FILE) for parent in stage.parents)))


def _require_gpus(stage: stages.ModelStage | stages.Race, count: int) -> None:
    """A tiny random model needs none, so the smoke scale tries a cluster's wiring anywhere."""
    if count and not (stage.model and read_json(stage.model.with_name(stages.SETTINGS))["random"]):
        ranks.require_gpus(count)


def _load(stage: stages.ModelStage) -> "Backbone":
    from motionlens.models.loading import load_backbone

    backbone = load_backbone(stage.model.with_name(CHECKPOINT), stage.frame_size, stage.precision)
    if isinstance(stage, stages.Asking) and stage.adapter:
        from motionlens.models.tuned import load_adapter

        load_adapter(backbone, stage.adapter)
    if isinstance(stage, stages.Asking):
        backbone.halve_decoder()
    return backbone


def _facts(backbone: "Backbone") -> Facts:
    import torch

    facts: Facts = {"device": backbone.device.type, "precision": backbone.precision}
    if backbone.device.type == "cuda":
        peak = torch.cuda.max_memory_allocated() // 2**20
        facts |= {"gpu": torch.cuda.get_device_name(), "peak_gpu_memory_mb": peak}
    return facts
