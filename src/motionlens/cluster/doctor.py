"""Checks of a site, before anything is queued. Each finding that is not fine has its fix."""

import os
import shlex
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import gettempdir
from types import SimpleNamespace
from typing import Literal, NamedTuple

from huggingface_hub import constants, get_token
from spython.main import Client

from motionlens.cluster import estimates, image
from motionlens.cluster.invocation import Invocation
from motionlens.core.files import read_json
from motionlens.core.paths import ROOT
from motionlens.core.stage import Stage
from motionlens.stages.models import FetchModel

PROBE = ROOT / "probe/found.json"

_QUEUED_RULES = ("read_benchmark", "evaluate", "train")
_SBATCH_OPTIONS = {
    "slurm_partition": "--partition",
    "slurm_account": "--account",
    "qos": "--qos",
    "constraint": "--constraint",
    "gpu": "--gpus",
    "gres": "--gres",
    "nodes": "--nodes",
    "tasks": "--ntasks",
    "threads": "--cpus-per-task",
    "mem_mb": "--mem",
    "runtime": "--time",
}
_IMAGE_GIGABYTES = 12  # while it is built


class Finding(NamedTuple):
    """One check's result. A `problem` stops a run; a `note` may only leave cells empty."""

    level: Literal["ok", "note", "problem"]
    topic: str
    text: str


def _check(is_fine: object, topic: str, fine: str, fix: str) -> Finding:
    return Finding("ok", topic, fine) if is_fine else Finding("problem", topic, fix)


def examine(run: Invocation, submit: bool) -> Iterator[Finding]:
    findings = [*_slurm(run), *_container(run), *_disks(run), *_tokens(run), *_missing(run)]
    yield from findings
    if submit and any(finding.level == "problem" for finding in findings):
        yield Finding("problem", "probe", "was not submitted; mend the above first")
    elif submit:
        yield from _probe(run)


def _slurm(run: Invocation) -> Iterator[Finding]:
    if not shutil.which("sbatch"):
        yield Finding("problem", "SLURM", "sbatch is not on PATH; run this on a login node")
        return
    for rule in _QUEUED_RULES:
        asked = _request(run, rule)
        command = ["sbatch", "--test-only", *asked, "--wrap=true"]
        answer = subprocess.run(command, capture_output=True, text=True)
        request, cause = f"{rule} with {' '.join(asked)}", " ".join(answer.stderr.split())
        fix = f"refuses {request} ({cause}); change that in the profile"
        yield _check(answer.returncode == 0, "SLURM", f"would take {request}", fix)


def _request(run: Invocation, rule: str) -> list[str]:
    """Return sbatch's options for a rule's first attempt."""
    given = dict((run.options.default_resources or {}).items())
    given |= dict(run.options.set_resources.get(rule, {}).items())
    if rule in run.options.set_threads:
        given["threads"] = run.options.set_threads[rule]
    job = {"wildcards": None, "input": SimpleNamespace(size_mb=0), "attempt": 1, "threads": 1}
    values = {
        key: resource.evaluate(**job, rulename=rule, async_run=None).value
        for key, resource in given.items()
        if key in (*_SBATCH_OPTIONS, "gpu_model")
    }
    if model := values.pop("gpu_model", None):
        values["gpu"] = f"{model}:{values.get('gpu', 1)}"
    return [f"{_SBATCH_OPTIONS[key]}={value}" for key, value in values.items()]


def _container(run: Invocation) -> Iterator[Finding]:
    # spython calls it by its old name, which every Apptainer installs too.
    if not shutil.which("singularity"):
        yield Finding("problem", "Apptainer", "is not on PATH; try `module load apptainer`")
        return
    yield Finding("ok", "Apptainer", Client.version())
    file = image.image_path(run.home, run.options.apptainer_prefix)
    if " " in str(file):
        fix = f"Snakemake refuses a space in {file}; set apptainer-prefix"
        yield Finding("problem", "image", fix)
    if not file.exists():
        fix = "if this site forbids building, run `./run snakemake --cores 1 image` elsewhere"
        yield Finding("note", "image", f"{file} will be built first; {fix}, and copy it there")
        yield Finding("note", "binds", "can be checked once there is an image")
        return
    driver = image.oldest_driver(file)
    fix = f"{file} is damaged or is not ours; delete it"
    yield _check(driver, "image", f"{file}; needs NVIDIA's driver {driver} or later", fix)
    if driver:
        yield _binds(run, file)


def _binds(run: Invocation, file: Path) -> Finding:
    paths = image.user_folders(run.plan)
    answer = Client.execute(
        str(file),
        ["sh", "-c", 'ls -dL "$HF_HOME" /opt/code/motionlens/cli "$@" >/dev/null', "sh", *paths],
        options=["--home", str(Path.cwd()), *shlex.split(run.options.apptainer_args)],
        environ=os.environ | image.environment(run.plan),
        return_result=True,
    )
    cause = " ".join("".join(answer["message"]).split())
    fix = f"{cause}; mend --bind in the profile's apptainer-args"
    fine = "the code, the model cache and your data are visible in the image"
    return _check(answer["return_code"] == 0, "binds", fine, fix)


def _disks(run: Invocation) -> Iterator[Finding]:
    def gigabytes(pending: Iterable[Stage]) -> float:
        return sum(estimate.amount for estimate in estimates.gigabytes(run.plan, list(pending)))

    weights = gigabytes(x for x in run.pending if isinstance(x, FetchModel))
    needs = [
        (ROOT.parent, gigabytes(run.pending) - weights, "link results/"),
        (Path(constants.HF_HUB_CACHE), weights, "point HF_HOME"),
    ]
    if not image.image_path(run.home, run.options.apptainer_prefix).exists():
        unpacked = Path(os.environ.get("APPTAINER_TMPDIR") or gettempdir())
        needs.append((unpacked, _IMAGE_GIGABYTES, "point APPTAINER_TMPDIR"))
    disks = defaultdict(list)
    for folder, needed, fix in needs:
        existing = next(x for x in (folder, *folder.parents) if x.exists())
        disks[existing.stat().st_dev].append((existing, str(folder), needed, fix))
    for uses in disks.values():
        (existing, *_), folders, amounts, fixes = zip(*uses, strict=True)
        free, needed = shutil.disk_usage(existing).free / 1e9, sum(amounts)
        sizes = f"{free:.0f} GB are free for {', '.join(folders)}; about {needed:.0f} GB are needed"
        fix = f"{sizes}; {' or '.join(fixes)} to a larger disk"
        yield _check(free > needed, "disk", sizes, fix)


def _tokens(run: Invocation) -> Iterator[Finding]:
    if get_token():
        yield Finding("ok", "tokens", "there is one for huggingface.co")
    elif any(stage.download for stage in run.pending):
        note = "none for huggingface.co; if a download is gated, set HF_TOKEN"
        yield Finding("note", "tokens", note)
    served = (model.served for model in run.plan.settings.models.values() if model.served)
    for variable in sorted({x.key_variable for x in served if x.key_variable}):
        if os.environ.get(variable):
            yield Finding("ok", "tokens", f"{variable} is set")
        else:
            note = f"{variable} is not set; the rows that need it stay empty"
            yield Finding("note", "tokens", note)


def _missing(run: Invocation) -> Iterator[Finding]:
    for name in sorted(stage.download for stage in run.pending if stage.download):
        yield Finding("note", "download", f"{name} will be fetched by this machine")
    for stage in run.wanted:
        for line in run.plan.absences(stage):
            yield Finding("note", stage.name, line)


def _probe(run: Invocation) -> Iterator[Finding]:
    options = [x for x in run.arguments if x not in (*run.options.targets, "--")]
    snakefile = f"--snakefile={run.home / 'Snakefile'}"
    command = ["snakemake", "probe", "--force", "--retries=0", snakefile, *options]
    answer = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if answer.returncode:
        yield Finding("problem", "probe", f"failed, and Snakemake said:\n{answer.stdout}")
        return
    found = read_json(PROBE)
    gpus, unseen = {x["gpu"] for x in found}, sorted({y for x in found for y in x["unseen"]})
    fix = "torch finds no GPU; check --nv, and that nvidia-smi shows the image's driver or later"
    yield _check(all(gpus), "driver", ", ".join(sorted(map(str, gpus))), fix)
    fix = "these GPUs lack it; choose Ampere or later with `constraint` or `gpu_model`"
    if all(gpus):
        yield _check(all(x["bfloat16"] for x in found), "bfloat16", "is native", fix)
    fix = "gave a wrong sum; try the NCCL variables in the profile's apptainer-args"
    yield _check(all(x["all_reduce"] for x in found), "all-reduce", f"over {len(found)} ranks", fix)
    fix = f"a compute node cannot see {', '.join(unseen)}; move that to a shared disk"
    yield _check(not unseen, "binds", "hold on the compute nodes too", fix)
