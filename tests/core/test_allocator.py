import platform
import subprocess
import sys

import pytest

# It prints the pages that the kernel gives anew, when 80 MB are freed and then taken again.
PASSES = """
import resource, sys
from motionlens.core.allocator import reuse_freed_memory
if sys.argv[1] == "reuse":
    reuse_freed_memory()
for _ in range(3):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    activations = [b"x" * (2_000_000 + size) for size in range(40)]
    del activations
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


def new_pages(mode):
    return int(subprocess.check_output([sys.executable, "-c", PASSES, mode]))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tunes glibc's allocator")
def test_a_later_pass_reuses_the_memory_of_an_earlier_one():
    assert 10 * new_pages("reuse") < new_pages("default")
