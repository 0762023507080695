"""`check`, `evaluate` and `diagnose`. Each returns its text, and facts for --json."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from tabulate import tabulate

from motionlens.cli.building import build
from motionlens.cli.subject import Choice, Subject
from motionlens.core import stages
from motionlens.core.errors import InputError
from motionlens.core.files import atomic, read_json, require_writable
from motionlens.core.plan.own import OwnPlan
from motionlens.datasets.own.clip_list import read_clip_list
from motionlens.evaluation.changes import notice_changed_servers
from motionlens.motion.directions import STEPS
from motionlens.report.own import tables
from motionlens.report.table import Table

Result = tuple[str, dict[str, Any]]


def evaluate(choice: Choice, clips: Path | None) -> Result:
    videos = videos_of(clips)
    report = (plan := choice.subject().plan).evaluation(clips, videos)
    if notice_changed_servers(plan.stages.values(), plan.settings):
        report = (plan := choice.subject().plan).evaluation(clips, videos)
    build_report(plan, report)
    return shown(plan, tables.evaluation(report), report.folder)


def diagnose(choice: Choice, output: Path) -> Result:
    require_writable(output, ".html")
    plan = running_here(choice.subject()).plan
    build_report(plan, report := plan.diagnosis())
    stem = report.folder / report.name
    with atomic(output) as scratch:
        shutil.copyfile(stem.with_suffix(".html"), scratch)
    facts = read_json(stem.with_suffix(".json"))
    text = "{headline}\n{reason}\n".format(**facts["verdict"])
    return f"{text}\nThe report is {output}", facts | {"output": str(output)}


def check(clips: Path) -> Result:
    counts = Counter(clip.direction for clip in read_clip_list(clips, os.cpu_count() or 1))
    found = {name: counts[name] for name in STEPS if name in counts}
    text = tabulate([*found.items(), ("all", counts.total())], ["Direction", "Clips"])
    return text, {"clips": counts.total(), "directions": found}


def running_here(subject: Subject) -> Subject:
    if not (model := subject.plan.model).runs_here:
        raise InputError(f"{model.name}: runs elsewhere, so it can only be evaluated")
    return subject


def videos_of(clips: Path | None) -> list[Path]:
    """The video of each row of a clip list, once all are checked."""
    return [clip.file for clip in read_clip_list(clips, os.cpu_count() or 1)] if clips else []


def build_report(plan: OwnPlan, report: stages.Report) -> None:
    """Build a report. What is quick to fail comes first: the clips, and finding the model."""
    kinds = stages.ReadClips, stages.FetchModel
    first = [x for kind in kinds for x in plan.stages.values() if isinstance(x, kind)]
    build(plan.stages, [*first, report], plan.settings)


def shown(plan: OwnPlan, table: Table, output: Path) -> Result:
    size = f"{plan.model.frame_size} px" if plan.model.frame_size else "the model's own resolution"
    notes = [
        f"A clip was shown as {plan.settings.clips.shown} frames, at {size}.",
        *table.notes,
    ]
    lines = tables.by_measure(table.long)
    grid = tabulate(lines.to_numpy(), list(lines), disable_numparse=True)
    text = "\n\n".join([table.caption, grid, "\n".join([*notes, f"The files are in {output}"])])
    cells = json.loads(table.long.dropna(axis="columns", how="all").to_json(orient="records"))
    return text, {"cells": cells, "notes": notes, "output": str(output)}
