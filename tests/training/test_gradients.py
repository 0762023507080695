"""A gradient that is not finite stops every kind of training, and nothing of that step is kept."""

import sys
from importlib.util import find_spec

import pytest
import torch
from support import gspo_rig, nan_rig
from support.ranks import run_two_ranks

from motionlens.core.files import read_json

STOPPED = ["training: the gradient is not finite at step 2", ["checkpoint-1"]]


@pytest.fixture(scope="module")
def folder(tiny_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    (folder / "model").symlink_to(tiny_folder)
    gspo_rig.write_adapter(folder)
    return folder


@pytest.mark.parametrize(
    ("method", "value"), [("supervised", torch.nan), ("supervised", torch.inf), ("gspo", torch.nan)]
)
def test_in_one_process(folder, tmp_path, method, value):
    assert nan_rig.outcome(method, folder, tmp_path, value) == STOPPED


@pytest.mark.skipif(not find_spec("deepspeed"), reason="DeepSpeed is for Linux")
@pytest.mark.ranks
def test_under_deepspeed_both_ranks_stop_for_ones_nan_and_neither_uses_cudnn(folder, tmp_path):
    command = [sys.executable, "-m", nan_rig.__name__, folder, tmp_path]
    run_two_ranks(command, tmp_path, CUDA_VISIBLE_DEVICES="")
    for found in (read_json(tmp_path / f"{rank}.json") for rank in "01"):
        assert found["outcomes"] == dict.fromkeys(["supervised2", "gspo2", "supervised3"], STOPPED)
        assert found["kernels"] == ["attention"]
