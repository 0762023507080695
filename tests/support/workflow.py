"""Running the workflow as a user does."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def snakemake(folder, *arguments, describe_jobs=True, **environment):
    arguments = ["--printshellcmds", *arguments] if describe_jobs else arguments
    command = ["snakemake", "--snakefile", ROOT / "Snakefile", "--directory", folder, "--cores=2"]
    return subprocess.run(
        [*command, *arguments],
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def smoke(folder, *arguments, config=(), **more):
    run = snakemake(folder, *arguments, "--config", "scale=smoke", *config, **more)
    assert run.returncode == 0, run.stdout
    return run.stdout
