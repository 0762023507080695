"""Running planned stages in this process, which spares each job its imports."""

from conftest import ROOT

from motionlens.cli.jobs import run_stage
from motionlens.core.config import load_settings
from motionlens.core.files import write_text
from motionlens.core.plan import Plan
from motionlens.core.stages import SETTINGS


def plan(scale="smoke", **overrides):
    return Plan(load_settings(ROOT / "config", {"scale": scale, **overrides}), ROOT)


def find(planned, kind, name):
    return next(x for x in planned.stages.values() if (x.kind, x.name) == (kind, name))


def build(planned, stage):
    """Build it in the working directory, after what it lacks. Return the stages that ran."""
    parents = [planned.stages[file.parent] for file in stage.parents]
    ran = [x for parent in parents if not parent.output.exists() for x in build(planned, parent)]
    write_text(stage.folder / SETTINGS, stage.to_json())
    run_stage(stage.folder / SETTINGS)
    return [*ran, stage]
