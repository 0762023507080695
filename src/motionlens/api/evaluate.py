"""The commands `check`, `evaluate` and `diagnose`. Each returns text, and a summary for --json."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tabulate import tabulate

from motionlens.api.model_argument import ModelArguments, UserModel
from motionlens.api.runner import build
from motionlens.core.errors import InputError
from motionlens.core.files import atomic, read_json, require_writable
from motionlens.datasets.clip_lists.reading import read_clip_list
from motionlens.kinds import kinds
from motionlens.motion.directions import STEPS
from motionlens.report.stage import Report
from motionlens.report.table import Table
from motionlens.stages.changed_servers import notice_changed_servers
from motionlens.stages.models import FetchModel
from motionlens.studies.profile.tables import profile as profile_table
from motionlens.studies.user_model import tables
from motionlens.studies.user_model.plan import UserModelPlan
from motionlens.studies.user_model.stages import ReadClips

Result = tuple[str, dict[str, Any]]


def evaluate(arguments: ModelArguments, clips: Path | None) -> Result:
    videos = videos_of(clips)
    plan, report = _built(arguments, lambda plan: plan.evaluation(clips, videos))
    return summarise(plan, tables.evaluation(report), report.folder)


def kinds_named(names: str) -> list[str]:
    """Read `--kinds`: keys or titles with commas between them, or `all`."""
    chosen = [x.strip().lower().replace("-", "_").replace(" ", "_") for x in names.split(",")]
    for name in sorted(set(chosen) - {"all", *kinds()}):
        raise InputError(f"--kinds: {name!r} is unknown; accepted: all, {', '.join(kinds())}")
    return [key for key in kinds() if {key, "all"} & set(chosen)]


def profile(arguments: ModelArguments, names: str) -> Result:
    chosen = kinds_named(names)
    plan, report = _built(arguments, lambda plan: plan.profile(chosen))
    return summarise(plan, profile_table(report), report.folder)


def _built(
    arguments: ModelArguments, planning: Callable[[UserModelPlan], Report]
) -> tuple[UserModelPlan, Report]:
    """Plan a report and build it. If a server has changed its model, it is planned anew first."""
    report = planning(plan := arguments.resolve().plan)
    if notice_changed_servers(plan.stages.values(), plan.settings):
        report = planning(plan := arguments.resolve().plan)
    build_report(plan, report)
    return plan, report


def diagnose(arguments: ModelArguments, output: Path, names: str | None) -> Result:
    require_writable(output, ".html")
    chosen = [] if names is None else kinds_named(names)
    plan = require_local(arguments.resolve()).plan
    build_report(plan, report := plan.diagnosis(chosen))
    stem = report.folder / report.name
    with atomic(output) as scratch:
        shutil.copyfile(stem.with_suffix(".html"), scratch)
    summary = read_json(stem.with_suffix(".json"))
    text = "{headline}\n{reason}\n".format(**summary["verdict"])
    if lines := [(x["kind"], x["question"], x["verdict"]) for x in summary["profile"]]:
        text = f"{tabulate(lines, ['Kind', 'Question', 'Verdict'])}\n\n{text}"
    return f"{text}\nThe report is {output}", summary | {"output": str(output)}


def check(clips: Path) -> Result:
    listed = read_clip_list(clips, os.cpu_count() or 1)
    counts = Counter("own question" if clip.question else clip.direction for clip in listed)
    found = {name: counts[name] for name in (*STEPS, *sorted(counts)) if name in counts}
    text = tabulate([*found.items(), ("all", counts.total())], ["Direction", "Clips"])
    return text, {"clips": counts.total(), "directions": found}


def require_local(found: UserModel) -> UserModel:
    if not (model := found.plan.model).runs_here:
        raise InputError(f"{model.name}: runs elsewhere, so it can only be evaluated")
    return found


def videos_of(clips: Path | None) -> list[Path]:
    """Check a clip list, and return the video of each row."""
    return [clip.file for clip in read_clip_list(clips, os.cpu_count() or 1)] if clips else []


def build_report(plan: UserModelPlan, report: Report) -> None:
    """Build a report. What is quick to fail comes first: the clips, and finding the model."""
    kinds = ReadClips, FetchModel
    first = [x for kind in kinds for x in plan.stages.values() if isinstance(x, kind)]
    build(plan.planner, *first, report, isolated=True)


def summarise(plan: UserModelPlan, table: Table, output: Path) -> Result:
    size = f"{plan.model.frame_size} px" if plan.model.frame_size else "the model's own resolution"
    notes = [f"A clip was shown as {plan.settings.clips.shown} frames, at {size}.", *table.notes]
    lines = tables.by_measure(table.long)
    grid = tabulate(lines.to_numpy(), list(lines), disable_numparse=True)
    text = "\n\n".join([table.caption, grid, "\n".join([*notes, f"The files are in {output}"])])
    cells = json.loads(table.long.dropna(axis="columns", how="all").to_json(orient="records"))
    return text, {"cells": cells, "notes": notes, "output": str(output)}
