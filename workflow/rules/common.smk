# The functions that rules call.

import os
import re
import shlex
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from uuid import uuid4

import yaml
from snakemake.cli import get_argument_parser

import motionlens
from motionlens.cluster import image, ranks
from motionlens.cluster.invocation import make_plan
from motionlens.core import provenance, stages
from motionlens.core.interrupts import pass_interrupts_to_jobs
from motionlens.core.plan import DEFAULT_REPORTS, DIAGNOSIS
from motionlens.core.plan.sizes import shards_of
from motionlens.core.sources import sources_of
from motionlens.core.stages import ROOT, SETTINGS
from motionlens.core.stages.census import ImportLabels, JudgeServed, MatchKeywords
from motionlens.core.stages.motion_o import MixStgr
from motionlens.core.stages.reports import target_of
from motionlens.evaluation.changes import notice_changed_servers

FIRST_LOOK_SHOWN = ROOT / "first-look-shown"


@contextmanager
def errors_in_one_line():
    try:
        yield
    except motionlens.InputError as error:
        print(f"motionlens: {error}", file=sys.stderr)
        sys.exit(2)


# Stages.


def in_stage(kind, file):
    return f"{ROOT}/{kind}/{{stage}}/{file}"


def planned(kind, wildcards):
    if (folder := ROOT / kind / wildcards.stage) not in PLAN.stages:
        sys.exit(f"motionlens: {folder}: is not planned; did the settings change during the run?")
    return PLAN.stages[folder]


def stage_settings(wildcards):
    return planned(wildcards.kind, wildcards).to_json()


def stage_inputs(kind):
    def inputs(wildcards):
        stage = planned(kind, wildcards)
        return {
            "settings": stage.folder / SETTINGS,
            "reads": stage.parents,
            "after": ancient([*waits_for(stage), *lost_weights(stage)]),
        }

    return inputs


def shard_inputs(kind):
    def inputs(wildcards):
        stage = planned(kind, wildcards)
        reports = [stage.folder / shard.report for shard in shards_of(PLAN, stage)]
        return {"settings": stage.folder / SETTINGS, "shards": reports}

    return inputs


def count_shards(wildcards, input):
    return len(input.shards)


# The order of jobs.


def wanted(targets):
    """The reports and tasks that these targets are copies of."""
    asked = set(targets or ["all"])
    asked |= {f"results/{name}" for name in DEFAULT_REPORTS if "all" in asked}
    asked |= {f"results/{name}" for name in DIAGNOSIS if "diagnosis" in asked}
    asked |= {
        f"results/{target_of(x)}"
        for x in PLAN.reports
        if "motion_o" in asked and x.startswith("motion_o_")
    }
    asked |= {"results/blindness"} if shows_first_look() else set()
    with errors_in_one_line():
        return list(filter(None, map(PLAN.stage_of, asked)))


def needed_stages():
    """While the rules are read, Snakemake has yet to tell its targets."""
    targets = get_argument_parser().parse_known_args()[0].targets
    return [PLAN.stages[folder] for stage in wanted(targets) for folder in PLAN.ancestors(stage)]


def is_real_run():
    """Whether this is neither a dry run nor a job on a node."""
    return workflow.is_main_process and not workflow.output_settings.dryrun


@cache
def pending():
    """The stages that this run's targets still need, by folder. A job on a node knows of none."""
    if not workflow.is_main_process:
        return {}
    return {stage.folder: stage for stage in PLAN.pending(wanted(workflow.dag_settings.targets))}


@cache
def shows_first_look():
    return not IN_IMAGE and not FIRST_LOOK_SHOWN.exists()


def is_first_look(stage):
    return stage.name in ("P-Syn", "untuned-on-P-Syn")


@cache
def shows_flow_first():
    """Whether this run prints results/flow.csv before it gives a model any other work."""
    table = PLAN.reports["flow"]
    return not IN_IMAGE and bool(table.rows) and table.folder in pending()


@cache
def stages_of_flow_table():
    return PLAN.ancestors(PLAN.reports["flow"])


def is_for_flow_table(stage):
    return stage.folder in stages_of_flow_table()


def waits_for(stage):
    """No model starts before all media are checked. A finished one must not wait: it would rerun."""
    runs_a_model = stages.ModelStage | stages.AskServed | stages.RunLmmsEval
    if not isinstance(stage, runs_a_model) or stage.folder not in pending():
        return []
    checks_media = stages.ReadBenchmark | stages.ReadVideoChat2 | MixStgr
    files = [x.output for x in pending().values() if isinstance(x, checks_media)]
    if IN_IMAGE and hub_weights(stage):
        files.append(stage.folder / "weights-fetched")
    if shows_first_look() and isinstance(stage, stages.ModelStage) and not is_first_look(stage):
        files.append(FIRST_LOOK_SHOWN)
    if shows_flow_first() and isinstance(stage, stages.ModelStage):
        files += [] if is_for_flow_table(stage) or is_first_look(stage) else ["results/flow.csv"]
    return [str(file) for file in files if file not in stage.parents]


def lost_weights(stage):
    """Have a model fetched again, if it has left the hub's cache and this stage needs it."""
    parents = (PLAN.stages[x.parent] for x in stage.parents if stage.folder in pending())
    lost = (x for x in parents if isinstance(x, stages.FetchModel) and x.has_lost_its_weights)
    return [str(model.folder / "fetched-again") for model in lost]


def judge_inputs(kind):
    """No judge starts before all annotations and labels are checked. Served ones take turns, or
    two could pay for the same pair."""

    def inputs(wildcards):
        stage = planned(kind, wildcards)
        first = [
            str(other.output)
            for other in (pending().values() if stage.folder in pending() else ())
            if isinstance(other, MatchKeywords | ImportLabels)
            or (isinstance(other, JudgeServed) and other.folder < stage.folder)
            if other.output not in stage.parents
        ]
        return stage_inputs(kind)(wildcards) | {"after": ancient(first + lost_weights(stage))}

    return inputs


def model_threads(kind):
    """Two jobs side by side beat one on all cores, but the first look has the machine to itself."""
    return lambda wildcards: CORES if is_first_look(planned(kind, wildcards)) else HALF_THE_CORES


def training_threads(wildcards):
    """Little else can run while the flow table waits for its training."""
    is_awaited = shows_flow_first() and is_for_flow_table(planned("training", wildcards))
    return CORES if is_awaited else HALF_THE_CORES


# GPUs and nodes, which a profile gives to a rule as its resources.


def gpu_options(wildcards, resources):
    gpus = resources.get("gpu", 1 if resources.get("gpu_model") else 0)
    if gres := re.fullmatch(r"gpu(?::.+?)??(?::(\d+))?", str(resources.get("gres"))):
        gpus = gres[1] or 1
    return f"--gpus {gpus} --nodes {resources.get('nodes', 1)}"


def zero_stage(wildcards, resources):
    return resources.get("zero", 2)


def spans_nodes(rule):
    return "mpi" in workflow.resource_settings.overwrite_resources.get(rule, {})


def on_every_node(wildcards, resources, threads):
    """srun has to run outside the image, so such a rule has no container, and enters it itself."""
    if not resources.get("mpi"):
        return ""
    tasks = f"--nodes={resources.nodes} --ntasks={resources.nodes} --cpus-per-task={threads}"
    options = f"--home {shlex.quote(os.getcwd())} {workflow.deployment_settings.apptainer_args}"
    srun = f"{ranks.LAUNCH_VARIABLE}={uuid4().hex} {resources.mpi} --kill-on-bad-exit {tasks}"
    return f"{srun} apptainer exec {options} {IMAGE}"


def folders_to_see(wildcards):
    return image.users_folders(PLAN)


# Models that run elsewhere.


def hub_weights(stage):
    name = stage.wrapper.arguments.get("pretrained") if stage.kind == "lmms" else None
    return None if not name or Path(str(name)).exists() else name


def lmms_weights(wildcards):
    return hub_weights(planned("lmms", wildcards))


def lmms_container(wildcards):
    """An environment of the user's own is made for the host."""
    return None if planned("lmms", wildcards).wrapper.python else CONTAINER


def exported_task(wildcards):
    with errors_in_one_line():
        return PLAN.task(wildcards.column).output


def task_version(wildcards):
    return exported_task(wildcards).parent.name


# Reports.


def files(folder, name, stem=None):
    suffixes = [*REPORT_FILES[name], ".provenance.json"]
    return [f"{folder}/{stem or name}{suffix}" for suffix in suffixes]


def targets(name):
    return files("results", name, target_of(name))


def reported(name):
    """Its targets, of which the first table or picture stands in `snakemake --report`."""
    kind = "table" if ".md" in REPORT_FILES[name] else "figure"
    paper = "Motion-o" if name.startswith("motion_o_") else "Which Way Did It Move?"
    number = re.search(r"(table|figure)(S?)(\d+)$", name)
    label = f"{number[1].title()} {number[2]}{number[3]:0>2}" if number else target_of(name)
    entry = {
        "caption": f"../report/{kind}.rst",
        "category": paper if number else "Beyond the papers",
        "labels": {"result": label},
    }
    suffix = ".csv" if kind == "table" else ".gif" if ".gif" in REPORT_FILES[name] else ".png"
    shown = f"results/{target_of(name)}{suffix}"
    return [report(file, **entry) if file == shown else file for file in targets(name)]


def parsers_of(wildcards):
    """Mending one scores a store's replies again, and loads no model."""
    scores_replies = planned("measures", wildcards).study == "readout"
    return sources_of("motionlens.evaluation.headings") if scores_replies else []


def is_shown(stage):
    """Whether a table is printed when it is done."""
    return stage.name in ("claims", "speed") or (stage.rows and ".md" in REPORT_FILES[stage.name])


def announcing(name, inputs):
    """An input function, which is called only for the reports that a run is asked for."""
    unannounced = PLAN.absences(name) if workflow.is_main_process else []

    def announce(wildcards):
        while unannounced:
            print(f"motionlens: {name}: {unannounced.pop(0)}", file=sys.stderr)
        return inputs

    return announce
