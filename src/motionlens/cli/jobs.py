"""Which job each kind of stage is. A job imports only what it needs: most need no torch."""

from pathlib import Path

from motionlens.cli import data_jobs, model_jobs, outside_jobs
from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.files import digest, resumable
from motionlens.core.model_settings import Serving
from motionlens.core.provenance import FILE, Run


def run_stage(
    settings: Path, workers: int = 1, serving: Serving | None = None, may_pay: bool = False
) -> None:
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
            return
        case stages.FetchDataset():
            facts = data_jobs.fetch_dataset(stage, output)
        case stages.ReadBenchmark():
            facts = data_jobs.read_benchmark(stage, output, workers)
        case stages.StorePhotos() | stages.StoreCutouts():
            facts = data_jobs.store_pictures(stage, output)
        case stages.MakeInst() | stages.MakeSynBench():
            facts = data_jobs.make_examples(stage, output, workers)
        case stages.AskServed():
            facts = outside_jobs.ask_served(stage, output, serving or Serving(), may_pay)
        case stages.ExportTask():
            facts = outside_jobs.export_task(stage, output)
        case stages.MakeEnvironment() | stages.RunLmmsEval():
            facts = outside_jobs.run_lmms_eval(stage, output)
        case stages.ImportReplies():
            facts = outside_jobs.import_replies(stage, output)
        case stages.FetchModel():
            facts = model_jobs.fetch_model(stage, output)
        case _:
            # Work in progress is valid for the very data that it was begun on.
            with resumable(output, digest(*(x.with_name(FILE) for x in stage.parents))) as work:
                run.record(output, **model_jobs.run_model(stage, output, work))
            return
    run.record(output, **facts)
