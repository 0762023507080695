"""Counting the cores that we may use, which are often fewer than the machine has."""

import os
import threading

_thread = threading.local()


def allotted_cores() -> int:
    """Count the cores that this process's affinity, its cgroup's quota and SLURM all allow."""
    from joblib import cpu_count  # late, so that `--help` does not wait for it

    from_slurm = _count_in("SLURM_CPUS_PER_TASK") or _count_in("SLURM_CPUS_ON_NODE")
    return min(filter(None, [int(cpu_count()), from_slurm]))


def job_cores() -> int:
    """Count this job's share of the allotted cores, which Snakemake gives as OMP_NUM_THREADS."""
    return min(filter(None, [allotted_cores(), _count_in("OMP_NUM_THREADS")]))


def thread_cores() -> int:
    """Count the cores for a library's own threads, such as a decoder's, when this thread calls it.

    A thread of a pool has its share of the job's cores. Any other has them all.
    """
    return getattr(_thread, "cores", None) or job_cores()


def set_thread_cores(count: int) -> None:
    """Give the calling thread its share of the job's cores. A pool does so as a thread starts."""
    _thread.cores = max(1, count)


def keep_opencv_to_one_thread() -> None:
    """Stop OpenCV from starting a thread for each of the machine's cores. Call it before any use.

    Our pools spread clips over the cores already. Only our own commands call this, since in
    Python the process and its OpenCV are the user's.
    """
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")


def _count_in(variable: str) -> int | None:
    first = os.environ.get(variable, "").partition(",")[0].strip()  # OpenMP allows "4,2"
    return int(first) if first.isdecimal() else None
