"""Every family keeps its tensors on the model's device, as a stand-in for a GPU shows."""

import pytest
import torch
from support.pretend_gpu import CUDA, PretendGpu
from support.small import ALL, assert_same

from motionlens.analysis.recording import record
from motionlens.core.example import by_scene
from motionlens.evaluation.asking import ask
from motionlens.models import sdpa
from motionlens.models.features import fill_cache
from motionlens.models.loading import load_backbone
from motionlens.settings.clips import Geometry
from motionlens.settings.gspo import Gspo
from motionlens.settings.recipe import Lora, Recipe
from motionlens.studies.speed.workload import story
from motionlens.training.objective import Objective
from motionlens.training.policy import Policy

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available(), reason="the other tests use the real one"
)

LORA = Lora(rank=2, alpha=2, dropout=0)


def moved(backbone):
    backbone.device = CUDA
    backbone.model.to(CUDA)
    backbone.decoder.set_attn_implementation(sdpa.NAME)
    return backbone


def test_the_stand_in_refuses_what_a_gpu_would():
    with PretendGpu():
        here, there = torch.ones(2), torch.ones(2, device=CUDA)
        assert (there * here[0] + here.to(there))[torch.tensor([0])].cpu().numpy() == 2
        for fault in lambda: here + there, there.numpy, lambda: here[there.long()]:
            with pytest.raises((RuntimeError, TypeError), match=r"two devices|on the GPU"):
                fault()


@pytest.mark.parametrize("family", ALL)
def test_asking_and_recording(folders, family, bench, tmp_path):
    examples, backbone = by_scene(bench)[0][::5], load_backbone(folders[family] / "model")
    expected = ask(backbone, examples, 3)
    with PretendGpu():
        fill_cache(tmp_path, moved(backbone), examples, "Encoding")
        assert_same(ask(backbone, examples, 3, tmp_path), expected)
        assert_same(record(backbone, examples, 3)[0], expected)


@pytest.mark.parametrize("how", [{"motion_loss_weight": 1}, {"flow": True}])
@pytest.mark.parametrize("family", ALL)
def test_the_objective(folders, family, bench, how):
    scene, backbone = by_scene(bench)[0][::5], load_backbone(folders[family] / "model")
    with PretendGpu():
        loss = Objective(moved(backbone), Recipe(lora=LORA, **how), None, scene)([scene])["loss"]
        assert (loss.device, loss.isfinite().item()) == (CUDA, True)


def test_no_kernel_is_fetched_from_the_hub(backbone):
    assert not backbone.model.use_kernels


def test_the_policy(backbone):
    example = story(Geometry(size=64, shown=3))
    with PretendGpu():
        policy = Policy(moved(backbone), Gspo(max_new_tokens=3, group=2), None)
        ((group, _),) = policy.sample([example], with_frozen=[example])
        for rollout, (scores, _) in zip(
            group, policy.score(example, [x.tokens for x in group]), strict=True
        ):
            assert scores.tolist() == pytest.approx(rollout.log_probs, abs=1e-3)
