# Check the settings and plan the stages, before any job starts.

import sys
from pathlib import Path

import motionlens
from motionlens.core.config import load_settings
from motionlens.core.plan import Plan
from motionlens.core.stages import ROOT, SETTINGS

HOME = Path(workflow.basedir)
PACKAGE = Path(motionlens.__file__).parent

try:
    PLAN = Plan(
        load_settings(
            HOME / "config",
            config,
            origin=" or ".join([*map(str, workflow.overwrite_configfiles), "--config"]),
        ),
        HOME,
    )
except motionlens.InputError as error:
    print(f"motionlens: {error}", file=sys.stderr)
    sys.exit(2)

RUN_STAGE = "motionlens stage {input[0]} --workers {threads} 2>&1 | tee {log}"


wildcard_constraints:
    kind="[a-z]+",
    stage="[^/]+",


def in_stage(kind, file):
    return f"{ROOT}/{kind}/{{stage}}/{file}"


def planned(kind, wildcards):
    return PLAN.stages[ROOT / kind / wildcards.stage]


def stage_inputs(kind):
    """An input function for the stages of a kind: their settings first, then what they read."""

    def inputs(wildcards):
        stage = planned(kind, wildcards)
        return [stage.folder / SETTINGS, *PLAN.inputs(stage)]

    return inputs


def stage_settings(wildcards):
    return planned(wildcards.kind, wildcards).to_json()


rule write_settings:
    output:
        in_stage("{kind}", SETTINGS),
    priority: 2
    localrule: True
    params:
        json=stage_settings,
    shell:
        "printf '%s\\n' {params.json:q} > {output}"
