"""Running lmms-eval. Its pins clash with ours, so it has an environment of its own."""

import os
import shutil
import subprocess
import venv
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import yaml

from motionlens.core.errors import InputError
from motionlens.core.files import atomic, remove, write_text
from motionlens.core.shard import Shard
from motionlens.evaluation.exchange import QUESTIONS, TASK_FILE
from motionlens.settings.models import LmmsEval


def make_environment(pins: Sequence[str], folder: Path) -> None:
    """Install `pins` in a new environment, in place, since an environment cannot be moved."""
    venv.create(folder, clear=True, symlinks=True, with_pip=True)
    pip = subprocess.run([folder / "bin/python", "-m", "pip", "install", "--no-deps", *pins])
    if pip.returncode:
        remove(folder)
        raise InputError(f"{folder}: pip could not install its packages, which needs a network")


def run_lmms_eval(
    wrapper: LmmsEval, environment: Path | None, task: Path, shard: Shard, output: Path
) -> None:
    """Write lmms-eval's log of samples for a shard of the task's questions."""
    if not (questions := shard.of((task / QUESTIONS).read_bytes().splitlines(keepends=True))):
        write_text(output, "")
        return
    with TemporaryDirectory() as folder:
        part = Path(
            shutil.copytree(task, f"{folder}/task", ignore=shutil.ignore_patterns("videos"))
        )
        (part / QUESTIONS).write_bytes(b"".join(questions))
        (part / "videos").symlink_to(task.absolute() / "videos")
        _run(wrapper, environment, part, output, logs=Path(folder, "logs"))


def _run(wrapper: LmmsEval, environment: Path | None, task: Path, output: Path, logs: Path) -> None:
    python = wrapper.python or Path(str(environment), "bin/python")
    if not python.is_file():
        fix = "" if wrapper.python else "; it is for another Python: --forcerun make_environment"
        raise InputError(f"lmms_eval.python: {python} is not a file{fix}")
    options = {
        "model": wrapper.model,
        "model_args": ",".join(f"{key}={value}" for key, value in wrapper.arguments.items()),
        "tasks": yaml.load((task / TASK_FILE).read_bytes(), yaml.BaseLoader)["task"],
        "include_path": task.absolute(),
        "output_path": logs,
        "verbosity": "DEBUG",  # or it logs an error, and exits with 0
    }
    command: list[str | Path] = [python.absolute(), "-B", "-m", "lmms_eval", "--log_samples"]
    arguments = [f"--{key}={value}" for key, value in options.items()]
    # The task's file name is relative, and the datasets library would take another task's for it.
    variables = os.environ | {"HF_DATASETS_CACHE": str(logs / "datasets")}
    with NamedTemporaryFile("w") as file:
        if token := variables.pop("HF_TOKEN", ""):  # lmms-eval would print this variable
            print(token, file=file, flush=True)
            variables["HF_TOKEN_PATH"] = file.name
        failed = subprocess.run([*command, *arguments], cwd=task, env=variables).returncode
    samples = list(logs.rglob("*_samples_*.jsonl"))
    if failed or not samples:
        raise InputError(f"{output.parent}: lmms-eval's {wrapper.model} failed; its log is above")
    with atomic(output) as scratch:
        shutil.copyfile(samples[0], scratch)
