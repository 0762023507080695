import os
import subprocess
import sys
import threading
from itertools import count

import pytest
import torch
from torch import nn

from motionlens.models import threads
from motionlens.models.threads import Usage, on_free_cores


@pytest.mark.parametrize(
    ("cores", "by_others", "free"),
    [(2, 0, 2), (2, 0.2, 2), (2, 0.67, 1), (2, 1.33, 0), (8, 2.1, 6), (16, 0, 16)],
)
def test_a_core_is_free_unless_other_programs_use_much_of_it(cores, by_others, free):
    earlier, ours = Usage(100, 50, 7, cores), 0.3
    later = Usage(100.5, 50 + ours + by_others / 2, 7 + ours, cores)
    assert later.free_cores_since(earlier) == free


@pytest.mark.skipif(sys.platform != "linux", reason="sets an affinity")
def test_another_programs_work_is_counted_as_others():
    before = threads.usage()
    work = "import time\nwhile time.process_time() < 0.3: pass"
    subprocess.run([sys.executable, "-I", "-c", work], check=True)
    after = threads.usage()
    assert (after.by_all - before.by_all) - (after.by_us - before.by_us) > 0.15
    assert after.cores == len(os.sched_getaffinity(0))


@pytest.fixture
def load(monkeypatch):
    """A machine of four cores, on which other programs use `load[0]` of them."""
    load, seconds, by_all = [0], count(), [0]

    def usage():
        by_all[0] += load[0]
        return Usage(next(seconds), by_all[0], 0, 4)

    monkeypatch.setattr(threads, "usage", usage)
    monkeypatch.setattr(threads, "allotted_cores", lambda: 4)
    monkeypatch.setattr(threads, "_INTERVAL", float("-inf"))
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield load
    torch.set_num_threads(before)


def threads_in_a_pass():
    nn.Identity()(torch.ones(1))
    return torch.get_num_threads()


def test_the_threads_follow_the_load_and_are_the_callers_again_afterwards(load):
    with on_free_cores():
        for load[0], expected in (0, 3), (2, 2), (4, 1), (0, 3), (3, 1):
            assert threads_in_a_pass() == expected
    assert threads_in_a_pass() == 3


def test_a_module_in_another_thread_changes_nothing(load):
    with on_free_cores():
        load[0] = 4
        (other := threading.Thread(target=threads_in_a_pass)).start()
        other.join()
        assert torch.get_num_threads() == 3


def test_no_more_threads_run_than_cores_are_allotted(load, monkeypatch):
    monkeypatch.setattr(threads, "allotted_cores", lambda: 2)
    with on_free_cores():
        assert torch.get_num_threads() == threads_in_a_pass() == 2


def test_a_models_job_runs_on_the_free_cores(load, tmp_path, monkeypatch):
    from support.planning import find, plan

    from motionlens.api.runner import build
    from motionlens.models.backbone import Backbone

    monkeypatch.chdir(tmp_path)
    load[0], decode, seen = 4, Backbone.decode, []

    def spy(*arguments):
        hidden = decode(*arguments)
        seen.append(torch.get_num_threads())
        return hidden

    monkeypatch.setattr(Backbone, "decode", spy)
    planned = plan()
    for kind, name in ("records", "untuned-on-C-Syn"), ("training", "modirect_inst"):
        seen.clear()
        build(planned, find(planned, kind, name), workers=1)
        assert set(seen) == {1}
