"""`check`, `evaluate`, `diagnose` and `repair`. Each returns its text, and facts for --json."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from tabulate import tabulate

from motionlens.cli.building import apart, build
from motionlens.cli.model_jobs import CHECKPOINT
from motionlens.cli.subject import LABEL, Choice, Label, Subject
from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.files import atomic, read_json, require_writable, write_json, write_text
from motionlens.core.plan.own import REPAIR, OwnPlan
from motionlens.core.provenance import FILE
from motionlens.datasets.annotations import read_document
from motionlens.datasets.own.clip_list import read_clip_list
from motionlens.models.export import export_adapter, export_merged
from motionlens.motion.directions import STEPS
from motionlens.report.own import tables
from motionlens.report.own.card import card
from motionlens.report.table import Table

Result = tuple[str, dict[str, Any]]


def evaluate(choice: Choice, clips: Path | None) -> Result:
    plan = choice.subject().plan
    report = plan.evaluation(clips, _videos(clips))
    kept = [str(x.parent) for x in report.rows[0].records.values() if x.exists()]
    _build(plan, report)
    note = f"Replies were reused. If the server's model has changed, delete {' '.join(kept)}"
    notes = [note] if plan.model.served and kept else []
    return _shown(plan, tables.evaluation(report), report.folder, *notes)


def diagnose(choice: Choice, output: Path) -> Result:
    require_writable(output, ".html")
    plan = running_here(choice.subject()).plan
    _build(plan, report := plan.diagnosis())
    stem = report.folder / report.name
    with atomic(output) as scratch:
        shutil.copyfile(stem.with_suffix(".html"), scratch)
    facts = read_json(stem.with_suffix(".json"))
    text = "{headline}\n{reason}\n".format(**facts["verdict"])
    return f"{text}\nThe report is {output}", facts | {"output": str(output)}


def repair(
    choice: Choice, clips: Path | None, epochs: int | None, merge: bool, output: Path
) -> Result:
    # At its own resolution, which is how plain transformers will run it.
    subject = running_here(choice.subject(frame_size=None))
    plan, experiment = subject.plan, subject.plan.settings.tunings.get(REPAIR)
    if subject.is_tuned:
        raise InputError(f"{choice.model}: is an adapter; repair a model that --merge wrote")
    if not experiment or not experiment.training.lora or experiment.training.branch:
        raise InputError(f"experiments.{REPAIR}: must have LoRA and no branch, for plain peft")
    report = plan.repair(clips, _videos(clips), epochs)
    training = plan.stages[Path(str(report.rows[-1].adapter)).parent]
    assert isinstance(training, stages.Train)
    _holds(output, report, merge)
    _build(plan, report)
    if not _holds(output, report, merge):  # again, since hours may have passed
        with atomic(output.resolve()) as scratch:
            _export(plan, report, training, merge, scratch)
    return _shown(plan, tables.repair(report), output)


def check(clips: Path) -> Result:
    counts = Counter(clip.direction for clip in read_clip_list(clips, os.cpu_count() or 1))
    found = {name: counts[name] for name in STEPS if name in counts}
    text = tabulate([*found.items(), ("all", counts.total())], ["Direction", "Clips"])
    return text, {"clips": counts.total(), "directions": found}


def running_here(subject: Subject) -> Subject:
    if not (model := subject.plan.model).runs_here:
        raise InputError(f"{model.name}: runs elsewhere, so it can only be evaluated")
    return subject


def _videos(clips: Path | None) -> list[Path]:
    """Of each row, once all are checked."""
    return [clip.file for clip in read_clip_list(clips, os.cpu_count() or 1)] if clips else []


def _build(plan: OwnPlan, report: stages.Report) -> None:
    """What is quick to fail comes first: the clips, and finding the model."""
    kinds = stages.ReadClips, stages.FetchModel
    first = [x for kind in kinds for x in plan.stages.values() if isinstance(x, kind)]
    build(plan.stages, [*first, report], plan.settings)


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
    commit = read_json(training.model)["hub_commit"]
    is_as_fetched = model.checkpoint and checkpoint.is_symlink()  # or else it was converted
    base = str(model.checkpoint if is_as_fetched else checkpoint.resolve())
    revision = commit if is_as_fetched else None
    if merge:
        apart(export_merged, training.output, checkpoint, folder)
    else:
        export_adapter(training.output, base, revision, folder)
    pinned = model.model_copy(update={"revision": commit or model.revision})
    frames = plan.settings.clips.shown
    label = Label(base=None if merge else pinned, frames=frames, run=report.folder.name)
    write_json(folder / LABEL, label.model_dump(mode="json"))
    write_text(folder / "README.md", card(report, training, base, revision, frames, merge))
    for suffix in "long.csv", FILE:
        shutil.copy(report.folder / f"{report.name}.{suffix}", folder)


def _shown(plan: OwnPlan, table: Table, output: Path, *more: str) -> Result:
    size = f"{plan.model.frame_size} px" if plan.model.frame_size else "the model's own resolution"
    notes = [
        f"A clip was shown as {plan.settings.clips.shown} frames, at {size}.",
        *table.notes,
        *more,
    ]
    lines = tables.by_measure(table.long)
    grid = tabulate(lines.to_numpy(), list(lines), disable_numparse=True)
    text = "\n\n".join([table.caption, grid, "\n".join([*notes, f"The files are in {output}"])])
    cells = json.loads(table.long.dropna(axis="columns", how="all").to_json(orient="records"))
    return text, {"cells": cells, "notes": notes, "output": str(output)}
