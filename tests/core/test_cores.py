"""Jobs, pools and the libraries under them keep to the cores that they were given."""

import os
import subprocess
import sys

import joblib
import numpy as np
import pytest

from motionlens.cluster.invocation import run_workflow
from motionlens.core.cores import allotted_cores, job_cores, thread_cores
from motionlens.core.progress import in_threads
from motionlens.video.encode import write_video
from motionlens.video.with_pyav import VideoFile

VARIABLES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "OMP_NUM_THREADS")


@pytest.fixture
def twelve_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 12)
    for variable in VARIABLES:
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize(
    ("values", "allotted", "of_the_job"),
    [
        (("", "", ""), 12, 12),
        (("4", "8", ""), 4, 4),
        (("", "8", "3"), 8, 3),
        (("64", "", "128"), 12, 12),
        (("", "", "4,2"), 12, 4),
        (("", "", "0"), 12, 12),
        (("", "", "many"), 12, 12),
    ],
)
def test_the_tightest_limit_counts(values, allotted, of_the_job, twelve_cores, monkeypatch):
    for variable, value in zip(VARIABLES, values, strict=True):
        monkeypatch.setenv(variable, value)
    assert (allotted_cores(), job_cores()) == (allotted, of_the_job)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_affinity_counts():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert allotted_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_the_workflow_gets_the_allotted_cores(twelve_cores, monkeypatch, tmp_path):
    commands = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.environ["PATH"])  # so that it is put back
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    monkeypatch.setattr(os, "execv", lambda _, command: commands.append(command))
    run_workflow([])
    assert "--cores=3" in commands[0]


def test_decoders_in_a_pool_share_the_jobs_cores(twelve_cores, tmp_path):
    write_video(file := tmp_path / "grey.mp4", np.full((2, 32, 32, 3), 99, np.uint8), fps=2)

    def threads_of(video):
        with VideoFile(video) as opened:
            return thread_cores(), opened._stream.codec_context.thread_count

    assert in_threads(threads_of, [file] * 20, "Opening", 12) == [(1, 1)] * 20
    assert [x for x, _ in in_threads(threads_of, [file] * 3, "Opening", 12)] == [4] * 3
    assert thread_cores() == 12


def test_a_command_keeps_opencv_to_one_thread():
    code = (
        "import atexit, cv2; from motionlens.cli.main import main; "
        "atexit.register(lambda: print(cv2.getNumThreads())); main()"
    )
    environment = {k: v for k, v in os.environ.items() if k != "OPENCV_FOR_THREADS_NUM"}
    command = [sys.executable, "-c", code, "--version"]
    printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert printed.stdout.split()[-1] == "1"
