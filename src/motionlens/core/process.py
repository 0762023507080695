"""Setting up a process of ours for model work on a CPU, before torch is imported."""

import ctypes
import os
import platform

# How often an OpenMP thread that has no work checks for more before it sleeps. The default of
# 300,000 takes milliseconds, and on a busy machine keeps the thread that it waits for off the core.
_SPINS = 2_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGEST_REUSED, _MOST_KEPT = 2**25, 2**30  # bytes: of one tensor, and of free memory


def set_up_process() -> None:
    """Make waiting threads sleep, and make malloc reuse the memory of freed tensors."""
    _let_waiting_threads_sleep()
    _reuse_freed_memory()


def _let_waiting_threads_sleep() -> None:
    """Set OpenMP's variables, which it reads once, as torch loads it. The user's own stand."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", str(_SPINS))


def _reuse_freed_memory() -> None:
    """Stop glibc from returning each activation to the kernel, which would zero it again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
