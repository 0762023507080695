"""Which job each kind of stage is. A job imports only what it needs: most need no torch."""

from pathlib import Path

from motionlens.cli import (
    census_jobs,
    data_jobs,
    diagnosis_jobs,
    fetch_jobs,
    model_jobs,
    outside_jobs,
    trace_jobs,
)
from motionlens.cli.options import Options
from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.files import locked
from motionlens.core.plan.user_files import write_manifest
from motionlens.core.provenance import FILE, Run, is_finished


def run_stage(settings: Path, options: Options | None = None, unless_done: bool = False) -> None:
    """Run a stage, once no other command is at work on it. Shards and ranks share its folder."""
    stage, options = stages.read_stage(settings), options or Options()
    with locked(
        settings.parent, shared=bool(options.shard) or max(options.gpus, options.nodes) > 1
    ):
        if isinstance(stage, stages.FetchModel) and stage.has_lost_its_weights:
            fetch_jobs.fetch_again(stage, settings.parent / stage.product)
        elif not (unless_done and is_done(stage)):
            _run(stage, settings, options)


def is_done(stage: stages.Stage) -> bool:
    """A report never is, since its code may have changed."""
    is_lost = isinstance(stage, stages.FetchModel) and stage.has_lost_its_weights
    return is_finished(stage) and not is_lost


def _run(stage: stages.AnyStage, settings: Path, options: Options) -> None:
    if (options.shard or options.merge) and not isinstance(stage, stages.Sharded):
        raise InputError(f"{settings}: only stages that run a model over clips have shards")
    for parent in stage.parents:
        if not parent.exists():
            raise InputError(f"{settings}: needs {parent}, which has not been built")
    run, output = Run(stage), settings.parent / stage.product
    match stage:
        case stages.Report():
            from motionlens.report.build import build

            build(stage, output / stage.name)
            run.record_with_ancestors(output / f"{stage.name}.{FILE}")
            return
        case stages.FetchDataset():
            facts = data_jobs.fetch_dataset(stage, output)
        case stages.ReadBenchmark():
            facts = data_jobs.read_benchmark(stage, output, options.workers)
        case stages.ReadClips():
            facts = data_jobs.read_clips(stage, output)
        case stages.StorePhotos() | stages.StoreCutouts():
            facts = data_jobs.store_pictures(stage, output)
        case stages.MakeInst() | stages.MakeSynBench():
            facts = data_jobs.make_examples(stage, output, options.workers)
        case stages.ReadVideoChat2():
            facts = data_jobs.read_videochat2(stage, output, options.workers)
        case stages.Blend():
            facts = data_jobs.blend(stage, output)
        case stages.AnswerByFlow() | stages.TellFlow():
            facts = data_jobs.use_flow(stage, output, options.workers)
        case stages.AskServed():
            facts = outside_jobs.ask_served(stage, output, options.serving, options.may_pay)
        case stages.ExportTask():
            facts = outside_jobs.export_task(stage, output)
        case stages.MakeEnvironment() | stages.RunLmmsEval():
            facts = outside_jobs.run_lmms_eval(stage, output, options.gpus)
        case stages.ImportReplies():
            facts = outside_jobs.import_replies(stage, output)
        case _ if isinstance(stage, stages.CensusStage):
            facts = census_jobs.run(stage, output, options)
        case stages.Rephrase():
            facts = diagnosis_jobs.rephrase(stage, output)
        case stages.Analyse():
            facts = diagnosis_jobs.analyse(stage, output)
        case stages.FetchModel():
            facts = fetch_jobs.fetch_model(stage, output)
        case stages.LinkAdapter():
            facts = model_jobs.link_adapter(stage, output)
        case stages.Race():
            facts = model_jobs.race(stage, output, options.gpus)
        case _ if isinstance(stage, stages.TraceStage):
            facts = trace_jobs.run(stage, output, options.workers)
        case stages.Train() | stages.Reinforce():
            return model_jobs.train(stage, output, run, options)
        case _:
            return model_jobs.run_or_merge(stage, output, run, options)
    write_manifest(stage, settings.parent)
    run.record(output, **facts)
