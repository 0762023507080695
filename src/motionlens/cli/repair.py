"""`repair`: train a model on the direction of motion, test it, and write it to a folder."""

import shutil
from pathlib import Path

from motionlens.cli.building import apart
from motionlens.cli.own import Result, build_report, running_here, shown, videos_of
from motionlens.cli.subject import Choice
from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.example import read_examples
from motionlens.core.files import (
    atomic,
    locked,
    read_json,
    require_writable,
    write_json,
    write_text,
)
from motionlens.core.flow import FLOW_WEIGHTS
from motionlens.core.plan.own import REPAIRS, OwnPlan
from motionlens.core.provenance import FILE
from motionlens.core.settings import Settings
from motionlens.core.stages.models import CHECKPOINT
from motionlens.datasets.annotations import read_document
from motionlens.datasets.own.questions import footage_in
from motionlens.models.export import export_adapter, export_merged
from motionlens.models.label import LABEL, Label
from motionlens.report.own import tables
from motionlens.report.own.card import Base, card

_SCENES = 12  # of each domain: enough to see a repair, which asks them twice


def repair(
    choice: Choice, method: str, clips: Path | None, epochs: int | None, merge: bool, output: Path
) -> Result:
    if merge and method == "flow":
        raise InputError(
            "--merge: whole weights cannot hold a flow repair, which computes optical flow; "
            "leave it out and use motionlens.load, or add --method deltadirect or tuning"
        )
    # A peft adapter is tuned at the model's own resolution, at which transformers will run it.
    of_model = {} if method == "flow" else {"frame_size": None}
    subject = running_here(choice.subject(laptop_scenes=_SCENES, **of_model))
    if subject.is_tuned:
        raise InputError(f"{choice.model}: is repaired already; name its base, or a merged model")
    _check_experiment(subject.plan.settings, method)
    plan = subject.plan
    report = plan.repair(REPAIRS[method], clips, videos_of(clips), epochs)
    training = plan.stages[Path(str(report.rows[-1].adapter)).parent]
    assert isinstance(training, stages.Train)
    _holds(output, report, merge)
    build_report(plan, report)
    with locked(report.folder):
        if not _holds(output, report, merge):  # again, since hours may have passed
            with atomic(output.resolve()) as scratch:
                _export(plan, report, training, merge, scratch)
    return shown(plan, tables.repair(report), output)


def _check_experiment(settings: Settings, method: str) -> None:
    key = REPAIRS[method]
    if not (experiment := settings.tunings.get(key)):
        raise InputError(f"experiments.{key}: is null, and --method {method} trains it")
    recipe = experiment.training
    if method == "flow" and not recipe.flow:
        raise InputError(f"experiments.{key}: must have training.flow, for --method flow")
    if method != "flow" and (not recipe.lora or recipe.branch or recipe.flow):
        raise InputError(
            f"experiments.{key}: must have LoRA, no branch and no flow, for plain peft"
        )


def _holds(output: Path, report: stages.Report, merge: bool) -> bool:
    """Whether it has this very result already. Anything else there would be lost."""
    require_writable(output)
    if stages.ROOT.resolve().is_relative_to(output.resolve()):
        raise InputError(f"{output}: is where the work is kept; name another folder with --output")
    if (output / LABEL).exists():
        label = read_document(output / LABEL, Label)
        if (label.run, label.base is None) == (report.folder.name, merge):
            return True
    if output.is_file() or (output.exists() and any(output.iterdir())):
        raise InputError(f"{output}: holds something else; name another folder with --output")
    return False


def _export(
    plan: OwnPlan, report: stages.Report, training: stages.Train, merge: bool, folder: Path
) -> None:
    model, checkpoint = plan.model, training.model.with_name(CHECKPOINT)
    commit, frames = read_json(training.model)["hub_commit"], plan.settings.clips.shown
    converted = None if model.checkpoint and checkpoint.is_symlink() else checkpoint.resolve()
    base = Base(str(converted), None) if converted else Base(str(model.checkpoint), commit)
    pinned = model.model_copy(update={"revision": commit or model.revision})
    footage = *plan.trained_on(), *footage_in(read_examples(training.examples))
    weights = None if commit else read_json(training.model)["weights"]
    on_base = {"base": pinned, "converted": converted, "weights": weights}
    label = Label(base=None, frames=frames, run=report.folder.name, trained_on=footage)
    label = label if merge else label.model_copy(update=on_base)
    if merge:
        apart(export_merged, training.output, checkpoint, folder)
    elif training.recipe.flow:
        folder.mkdir()
        shutil.copyfile(training.output / FLOW_WEIGHTS, folder / FLOW_WEIGHTS)
    else:
        export_adapter(training.output, *base, folder)
    write_json(folder / LABEL, label.model_dump(mode="json"))
    write_text(folder / "README.md", card(report, training.recipe, base, frames, merge))
    for suffix in "long.csv", FILE:
        shutil.copy(report.folder / f"{report.name}.{suffix}", folder)
