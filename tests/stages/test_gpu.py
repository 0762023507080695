"""The paper scale's jobs on a GPU, with 7B models of random weights: each must fit its card."""

import gc
from contextlib import chdir
from pathlib import Path

import pytest
import torch
from support.planning import find, plan
from support.real_sizes import enlarge

from motionlens.api.runner import build
from motionlens.core.files import read_json
from motionlens.core.paths import PROVENANCE

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.xdist_group("gpu"),
]

# Two steps, since the optimiser's state appears after the first.
FEW = {
    "modirect_clips": "ours",
    "synbench": {"scenes": 8, "control_scenes": 4, "pictures": "packaged"},
    "mixes": {"modirect_inst": [{"scenes": 48}]},
    "experiments": {"modirect_inst": {"training": {"batch_size": 24}}},
    "diagnosis": {"scenes": 12},
}


def traces(model, frames, new_tokens):
    """Motion-o's jobs, on generated clips of as many frames and pixels as its videos have."""
    own = {
        "stories": {"sft": 24, "gspo": 1, "test": 8},
        "sft": {"batch_size": 12},
        "gspo": {"prompts": 1, "max_new_tokens": new_tokens},
    }
    clips = {"size": 324, "frames": frames, "shown": frames}
    return {"model": model, "clips": clips, "motion_o": own}


# The card's gigabytes, the stage, and its settings.
JOBS = {
    "evaluate": (24, "records", "untuned-on-P-Syn", {}),
    "deltadirect": (40, "training", "deltadirect", {}),
    "evaluate_tuned": (24, "records", "deltadirect-on-P-Syn", {}),
    "states": (24, "states", "untuned-on-P-Syn", {}),
    "flow": (40, "training", "flow", {}),
    "evaluate_flow": (24, "records", "flow-on-P-Syn", {}),
    "llava_on_64_frames": (24, "records", "untuned-on-stories", traces("llava_video", 64, 32)),
    "qwen_on_64_frames": (24, "records", "untuned-on-stories", traces("qwen2_5_vl", 64, 32)),
    "sft": (40, "training", "motion_o_sft", traces("qwen2_5_vl", 32, 768)),
    "gspo": (40, "gspo", "motion_o_gspo", traces("qwen2_5_vl", 32, 768)),
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("real sizes")):
        yield {x: {"checkpoint": str(folder / x)} for x in ("llava_video", "qwen2_5_vl")}


@pytest.mark.parametrize("job", JOBS)
def test_a_job_fits_its_card(workspace, folders, job):
    gigabytes, kind, name, settings = JOBS[job]
    family = settings.get("model", "llava_video")
    if not (checkpoint := Path(workspace[family]["checkpoint"])).exists():
        enlarge(folders, family, checkpoint)
    varied = [plan("paper").settings.mixes["varied"][0].model_dump() | {"scenes": 24}]
    few = FEW | {"mixes": FEW["mixes"] | {"varied": varied}}
    planned = plan("paper", models=workspace, **few, **settings)
    stage = find(planned, kind, name)
    for parent in stage.parents:
        if not parent.exists():
            build(planned, planned.stages[parent.parent])
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    card = torch.cuda.get_device_properties().total_memory
    torch.cuda.set_per_process_memory_fraction(gigabytes * 1e9 / card)
    try:
        build(planned, stage)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    facts = read_json(stage.folder / PROVENANCE)
    print(f"\n{job}: {facts['peak_gpu_memory_mb']} MB, {facts['seconds']} s on {facts['gpu']}")
    assert 14_000 < facts["peak_gpu_memory_mb"] < gigabytes * 1e9 / 2**20  # the weights are there
