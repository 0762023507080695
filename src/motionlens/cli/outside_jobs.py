"""The stages for models that run elsewhere: on a server, in lmms-eval, or in their own code."""

from pathlib import Path

from motionlens.cli.data_jobs import Facts
from motionlens.cluster.ranks import require_gpus
from motionlens.core import stages
from motionlens.core.example import read_examples
from motionlens.core.files import digest, remove, resumable
from motionlens.core.model_settings import Serving
from motionlens.core.records import write_records


def ask_served(stage: stages.AskServed, output: Path, serving: Serving, may_pay: bool) -> Facts:
    from motionlens.evaluation import served
    from motionlens.evaluation.server import REFUSED

    examples = read_examples(stage.examples)
    write_records(output, records := served.ask_served(examples, stage, serving, may_pay))
    refused = sum(record.reply == REFUSED for record in records)
    return {"notes": [f"it refused {refused} question(s), which count as wrong"] * bool(refused)}


def export_task(stage: stages.ExportTask, output: Path) -> Facts:
    from motionlens.evaluation import exchange

    with resumable(output, digest(stage.examples)) as work:
        exchange.export_task(read_examples(stage.examples), stage, work / "task")
        remove(output)
        (work / "task").rename(output)
    return {}


def run_lmms_eval(
    stage: stages.MakeEnvironment | stages.RunLmmsEval, output: Path, gpus: int
) -> Facts:
    from motionlens.evaluation import lmms_eval

    if isinstance(stage, stages.MakeEnvironment):
        lmms_eval.make_environment(stage.pins, output)
    elif not any(stage.task.glob("videos/*")):  # an optional dataset is absent
        output.touch()
    else:
        require_gpus(gpus)
        with resumable(output, "logs") as work:
            lmms_eval.run_lmms_eval(stage, output, work)
    return {}


def import_replies(stage: stages.ImportReplies, output: Path) -> Facts:
    from motionlens.evaluation import exchange

    examples = read_examples(stage.examples)
    records = exchange.import_replies(examples, stage.replies, stage.partial) if examples else []
    write_records(output, records)
    counts = f"{len(records)} of {len(examples)} questions were answered"
    notes = [counts] if len(records) < len(examples) else []
    return {"replies_sha256": digest(stage.replies), "notes": notes}
