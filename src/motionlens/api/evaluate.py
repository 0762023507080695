"""The command `evaluate`, for one model or to compare two."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from motionlens.api.model_argument import ModelArguments
from motionlens.api.result import Result
from motionlens.api.running import build_report, check_list, kinds_named
from motionlens.api.summary import summarise
from motionlens.core.cores import job_cores
from motionlens.core.errors import InputError
from motionlens.datasets.clip_lists.finding import videos_in
from motionlens.report.stage import Report
from motionlens.stages.changed_servers import notice_changed_servers
from motionlens.studies.user_model.plan import UserModelPlan, is_unlabelled


def evaluate(models: Sequence[ModelArguments], clips: Path | None, kinds: str | None) -> Result:
    if clips and kinds is not None:
        raise InputError("--kinds asks about generated clips; give it or --clips, not both")
    chosen = None if kinds is None else kinds_named(kinds)
    if clips and is_unlabelled(clips):
        videos_in(clips, job_cores())
    else:
        check_list(clips)

    plans, report = _planned(models, clips, chosen)
    if any([notice_changed_servers(x.stages.values(), x.settings) for x in plans]):  # noqa: C419 (each must be asked)
        plans, report = _planned(models, clips, chosen)
    build_report(plans[0], report, models[0].isolated)
    return summarise(plans, report, report.target.table(report), report.folder)


def _planned(
    models: Sequence[ModelArguments], clips: Path | None, kinds: list[str] | None
) -> tuple[list[UserModelPlan], Report]:
    plans = [model.resolve().plan for model in models]
    spans = [plan.trained_on for plan in plans]
    for plan in plans:  # so that both are asked the same, what either has seen is set apart
        plan.trained_on = cache(lambda: tuple(span for each in spans for span in each()))
    first, *others = (x.evaluation(clips) if kinds is None else x.profile(kinds) for x in plans)
    if not others:
        return plans, first
    (one,), (other,) = first.rows, others[0].rows
    if one.label == other.label:
        one, other = (
            x.model_copy(update={"label": f"{x.label} ({y})"}) for x, y in [(one, 1), (other, 2)]
        )
    plans[0].stages.update(plans[1].stages)
    rows = one, other.model_copy(update={"parent": one.label})
    return plans, plans[0].stages.add(first.model_copy(update={"rows": rows}))
