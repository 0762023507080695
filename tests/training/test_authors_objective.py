"""The authors' objective, against a plain statement of it on transformers' own model."""

from dataclasses import replace

import pytest
import torch
from support.stock import stock_inputs

from motionlens.models.loading import load_backbone
from motionlens.models.tuned import trained_weights
from motionlens.motion.tracks import motion_vectors
from motionlens.settings.recipe import Lora, Recipe
from motionlens.training.objective import Objective

RECIPE = Recipe(lora=Lora(rank=2, dropout=0), motion_loss_weight=1, objective="authors")


def plain_loss(backbone, head, examples):
    """Average over all trained tokens of the batch, and over x, y and all moving steps."""
    encode, tokens_losses, errors = backbone.tokenize, [], []
    marks = torch.tensor(encode("<|im_start|><|im_end|>\n"))
    for example in examples:
        inputs = stock_inputs(backbone, example)
        reply = torch.tensor([encode(f"{example.right_reply}<|im_end|>\n")])
        ids = torch.cat([inputs.input_ids, reply], dim=1)
        pixels = inputs.pixel_values_videos
        logits = backbone.model(input_ids=ids, pixel_values_videos=pixels).logits[0]
        is_trained = torch.isin(ids[0], marks)
        is_trained[(ids[0] == marks[0]).nonzero().max() :] = True  # the assistant's whole turn
        each = torch.nn.functional.cross_entropy(logits[:-1], ids[0, 1:], reduction="none")
        tokens_losses.append(each[is_trained[1:]])

        vectors, moves = motion_vectors(example.track, (1, 1))
        if moves.all():
            video = backbone.model.model.get_video_features(pixels).pooler_output[0, :-1]
            frames = video.unflatten(0, (pixels.shape[1], -1))
            errors.append(head((frames[1:] - frames[:-1]).mean(dim=1)) - torch.tensor(vectors))
    return torch.cat(tokens_losses).mean() + torch.cat(errors).square().mean()


def test_the_loss_and_its_gradients_are_the_authors(folders, inst):
    moving = [x for x in inst if motion_vectors(x.track, (1, 1))[1].all()][:2]
    still = next(x for x in inst if len(set(x.track)) == 1)
    long = replace(moving[1], options=(), lettered=False, answer="moving in this video " * 3)
    examples = [moving[0], long, still]
    backbone = load_backbone(folders["llava_onevision"] / "model")
    objective = Objective(backbone, RECIPE, None, examples[:1])
    head, weights = (
        objective.auxiliary[0].head,
        [x for x in objective.parameters() if x.requires_grad],
    )
    assert head.weight.abs().min() > 0
    for name, weight in trained_weights(objective).items():
        if "lora_B" in name:
            weight.normal_(std=0.01)

    ours = objective([[example] for example in examples])["loss"]
    theirs = plain_loss(backbone, head, examples)
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)
    for one, other in zip(*(torch.autograd.grad(x, weights) for x in (ours, theirs)), strict=True):
        torch.testing.assert_close(one, other, atol=1e-4 * other.abs().max() + 1e-7, rtol=0)
