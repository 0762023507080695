from dataclasses import replace

import pytest
import torch

from motionlens import InputError
from motionlens.core.example import by_scene
from motionlens.core.recipe import Lora, Recipe
from motionlens.models.footage import ShownClip
from motionlens.training.motion_loss import MotionLoss
from motionlens.training.objective import Objective

# Three frames of two tokens. Their means are (1, 1), (2, 1) and (2, 3): deltas (1, 0) and (0, 2).
VISUAL = torch.tensor([[[0.0, 2], [2, 0]], [[2, 1], [2, 1]], [[4, 3], [0, 3]]])


@pytest.fixture
def head():
    """Predicts (1.5, 0) from the first delta and (0.5, 4) from the second."""
    loss = MotionLoss(width=2)
    loss.weight.data = torch.tensor([[1.0, 0], [0, 2]])
    loss.bias.data = torch.tensor([0.5, 0])
    return loss


@pytest.fixture
def clip(inst):
    def through(*centres, frames=(0, 1, 2), frame_size=(100, 100)):
        track = tuple((x - 0.1, y - 0.1, x + 0.1, y + 0.1) for x, y in centres) or None
        return ShownClip([replace(inst[0], track=track)], frames, (0, 1, 2), frame_size)

    return through


def test_it_equals_a_hand_worked_value(head, clip):
    # Targets (0.6, 0.8) and (-1, 0): errors 0.81 + 0.64 and 2.25 + 16.
    moving = clip((0.2, 0.2), (0.5, 0.6), (0.3, 0.6))
    assert head(VISUAL, [moving]).item() == pytest.approx((1.45 + 18.25) / 2)


def test_targets_are_directions_in_pixels_on_a_wide_frame(head, clip):
    wide = clip((0.2, 0.2), (0.35, 0.6), (0.3, 0.6), frame_size=(200, 100))
    assert head(VISUAL, [wide]).item() == pytest.approx((1.45 + 18.25) / 2)


def test_deltas_follow_the_order_in_which_frames_are_shown(head, clip):
    # Predictions (0.5, -4) and (-0.5, 0) against targets (1, 0) and (-0.6, -0.8).
    backwards = clip((0.3, 0.6), (0.5, 0.6), (0.2, 0.2), frames=(2, 1, 0))
    assert head(VISUAL, [backwards]).item() == pytest.approx((16.25 + 0.65) / 2)


def test_fused_frames_take_their_targets_from_each_pairs_mean_centre(head, clip):
    centres = (0.1, 0.2), (0.3, 0.2), (0.5, 0.5), (0.5, 0.7), (0.3, 0.6)  # the odd one stands alone
    assert head(VISUAL, [clip(*centres)]).item() == pytest.approx((1.45 + 18.25) / 2)
    with pytest.raises(InputError, match="fuses its frames into one"):
        head(VISUAL, [clip(*centres[:2], frames=(0,))])


def test_a_still_pair_is_masked(head, clip):
    pausing = clip((0.2, 0.2), (0.5, 0.6), (0.5, 0.6))
    assert head(VISUAL, [pausing]).item() == pytest.approx(1.45)


@pytest.mark.parametrize("centres", [[(0.5, 0.5)] * 3, []], ids=["still", "untracked"])
def test_a_still_or_untracked_clip_gives_no_loss_and_no_gradient(head, clip, centres):
    visual = VISUAL.clone().requires_grad_()
    loss = head(visual, [clip(*centres)])
    loss.backward()
    assert loss.item() == 0
    assert not visual.grad.any()
    assert not head.weight.grad.any()


def reached_by(loss, objective):
    objective.zero_grad()
    loss.backward(retain_graph=True)
    parts = ("vision_model", "connector", "lora_", "base_layer", "lm_head", "motion_loss")
    moved = [
        name for name, x in objective.named_parameters() if x.grad is not None and x.grad.any()
    ]
    return {next((part for part in parts if part in name), name) for name in moved}


def test_it_reaches_the_projector_and_not_the_decoder(backbone, inst):
    objective = Objective(backbone, Recipe(lora=Lora(rank=2), motion_loss_weight=0.5), None)
    torch.nn.init.normal_(objective.motion_loss.weight)
    losses = objective(by_scene(inst))
    assert reached_by(losses["motion"], objective) == {"connector", "motion_loss"}
    assert reached_by(losses["loss"], objective) == {"connector", "motion_loss", "lora_"}

    objective.eval()
    with_it = objective(by_scene(inst))
    objective.motion_loss = None
    without = objective(by_scene(inst))["loss"]
    assert with_it["loss"].item() == pytest.approx((without + 0.5 * with_it["motion"]).item())
