"""No path that runs a model reaches cuDNN's attention or a 3D convolution.

The first gives NaN on an H100, and the second is slow under torch 2.9. A CPU shows neither fault,
so these tests watch the calls themselves.
"""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import torch
from support import gspo_rig
from support.kernels import watching_kernels
from support.small import ALL
from support.stock import stock_inputs
from support.tuning import SMALL_RECIPE
from torch import nn
from torch.backends.cuda import cudnn_sdp_enabled, enable_cudnn_sdp
from transformers import AutoModelForImageTextToText

import motionlens
from motionlens.core.files import write_json
from motionlens.evaluation.asking import ask
from motionlens.models.backbone import Backbone
from motionlens.models.label import LABEL
from motionlens.models.loading import borrow_backbone, load_backbone
from motionlens.models.sources import Borrowed
from motionlens.models.text import reply_to_texts
from motionlens.training import gspo
from motionlens.training.objective import Objective

QWENS = [family for family in ALL if "qwen" in family]


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.setattr(Backbone, "use_cpu_kernels", lambda _: None)  # as on a GPU
    with watching_kernels() as calls:
        yield calls


@pytest.mark.parametrize("family", ALL)
def test_asking_and_training_with_recomputed_layers(folders, family, bench, calls):
    backbone = load_backbone(folders[family] / "model")
    ask(backbone, bench[:1], 2)
    objective = Objective(backbone, SMALL_RECIPE, None, bench[:1]).train()
    backbone.decoder.activation_checkpointing_enable({"use_reentrant": True})
    loss = objective([bench[:1]])["loss"]
    assert set(calls) == {"attention"}
    calls.clear()
    loss.backward()
    assert set(calls) == {"attention"}
    assert cudnn_sdp_enabled()


def test_the_judge(tiny_folder, calls):
    reply_to_texts(load_backbone(tiny_folder), ["Left?", "Is it a long way?"], 2)
    assert set(calls) == {"attention"}


def test_gspo(folders, calls, tmp_path):
    (tmp_path / "model").symlink_to(folders["qwen2_5_vl"] / "model")
    gspo_rig.write_adapter(tmp_path)
    backbone, start = load_backbone(tmp_path / "model"), gspo_rig.start_of(tmp_path, updates=1)
    gspo.reinforce(backbone, gspo_rig.stories(2), *start, tmp_path / "out", tmp_path / "work")
    assert set(calls) == {"attention"}


def test_the_kernels_of_a_cpu(tiny_folder, bench):
    """A caller may move a model that was loaded there."""
    with watching_kernels() as calls:
        backbone = load_backbone(tiny_folder)
        ask(backbone, bench[:2], 2)
    assert set(calls) == {"attention"}


def test_a_loaded_repair_in_a_callers_own_training(folders, bench, calls, tmp_path):
    for file in (folders["qwen3_vl"] / "model").iterdir():
        (tmp_path / file.name).symlink_to(file)
    write_json(tmp_path / LABEL, {"base": None, "frames": 3, "run": ""})
    model, _ = motionlens.load(tmp_path)
    inputs = stock_inputs(load_backbone(tmp_path), bench[0])
    model.requires_grad_()(**inputs).logits.sum().backward()
    assert set(calls) == {"attention"}
    assert cudnn_sdp_enabled()


@pytest.mark.parametrize("family", QWENS)
def test_a_callers_model_is_run_without_them_and_keeps_them(folders, family, bench, calls):
    model = AutoModelForImageTextToText.from_pretrained(folders[family] / "model")
    backbone = borrow_backbone(Borrowed(model))
    ask(backbone, bench[:1], 1)
    assert set(calls) == {"attention"}
    calls.clear()
    model(**stock_inputs(backbone, bench[0]))
    assert set(calls) == {"attention with cuDNN", "conv3d"}


@pytest.mark.parametrize("family", QWENS)
def test_qwens_patches_have_the_convolutions_values_gradients_and_names(folders, family):
    stock = AutoModelForImageTextToText.from_pretrained(folders[family] / "model")
    ours = load_backbone(folders[family] / "model").model.cpu()
    assert ours.state_dict().keys() == stock.state_dict().keys()

    def results(model):
        embedding = model.model.visual.patch_embed.requires_grad_()
        torch.manual_seed(0)
        for weight in embedding.parameters():  # a new bias is 0
            nn.init.normal_(weight, std=0.1)
        patches = torch.randn(6, embedding.proj.weight[0].numel(), requires_grad=True)
        embedded = embedding(patches)
        gradients = torch.autograd.grad(embedded.sin().sum(), [patches, *embedding.parameters()])
        return embedded, *gradients, embedding.proj(torch.randn(1, 3, 4, 16, 24))

    torch.testing.assert_close(results(ours), results(stock), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("setting", [True, False])
def test_the_callers_setting_outlives_threads_that_overlap_and_an_interruption(setting, request):
    from motionlens.models.sdpa import without_cudnn

    request.addfinalizer(lambda: enable_cudnn_sdp(True))
    enable_cudnn_sdp(setting)
    has_entered, first_has_left = Event(), Event()

    def second():
        with without_cudnn():
            has_entered.set()
            first_has_left.wait()
            return cudnn_sdp_enabled()

    with ThreadPoolExecutor(1) as pool:
        with without_cudnn():
            was_enabled = pool.submit(second)
            has_entered.wait()
        first_has_left.set()
    assert not was_enabled.result()
    with pytest.raises(KeyboardInterrupt), without_cudnn():
        raise KeyboardInterrupt
    assert cudnn_sdp_enabled() == setting
