"""Tuning glibc's allocator for a model's passes on a CPU. Only our own commands do so."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGEST_REUSED, _MOST_KEPT = 2**25, 2**30  # bytes: of one tensor, and of free memory


def reuse_freed_memory() -> None:
    """Stop glibc from returning each activation to the kernel, which would zero it again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
