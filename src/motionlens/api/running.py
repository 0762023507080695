"""What `evaluate`, `diagnose` and `repair` share: checking their arguments, and building."""

from pathlib import Path

from motionlens.api.model_argument import UserModel
from motionlens.api.runner import build
from motionlens.core.cores import job_cores
from motionlens.core.errors import InputError
from motionlens.datasets.clip_lists.reading import read_clip_list
from motionlens.kinds import kinds
from motionlens.report.stage import Report
from motionlens.stages.clip_lists import ReadClips, ReadVideos
from motionlens.stages.models import FetchModel
from motionlens.studies.user_model.plan import UserModelPlan, is_unlabelled


def kinds_named(names: str) -> list[str]:
    """Read `--kinds`: keys or titles with commas between them, or `all`."""
    chosen = [x.strip().lower().replace("-", "_").replace(" ", "_") for x in names.split(",")]
    for name in sorted(set(chosen) - {"all", *kinds()}):
        raise InputError(f"--kinds: {name!r} is unknown; accepted: all, {', '.join(kinds())}")
    return [key for key in kinds() if {key, "all"} & set(chosen)]


def require_local(found: UserModel) -> UserModel:
    if not (model := found.plan.model).runs_here:
        raise InputError(f"{model.name}: runs elsewhere, so it can only be evaluated")
    return found


def check_list(clips: Path | None) -> int:
    """Open every video of a clip list, and count its rows."""
    if clips and is_unlabelled(clips):
        raise InputError(f"{clips}: has no labels; `motionlens clips {clips}` makes a clip list")
    return len(read_clip_list(clips, job_cores())) if clips else 0


def build_report(plan: UserModelPlan, report: Report, isolated: bool) -> None:
    """Build a report. What is quick to fail comes first: the clips, and finding the model."""
    kinds = (ReadClips, ReadVideos), FetchModel
    needed = plan.stages.lineage([report])
    first = [x for kind in kinds for x in needed if isinstance(x, kind)]
    # A worker would import the caller's script, and so run all of it again.
    build(plan.planner, *first, report, isolated=isolated, workers=None if isolated else 1)
