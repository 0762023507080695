"""DeltaDirectLoss and DirectionCallback, in a Trainer that is not ours."""

from functools import partial

import pytest
import torch
from peft import LoraConfig, get_peft_model
from support.small import STOCK
from support.stock import stock_inputs
from transformers import AutoModelForImageTextToText, Trainer, TrainingArguments, set_seed

import motionlens
from motionlens.core.example import by_clip
from motionlens.evaluation.asking import pack
from motionlens.models.loading import load_backbone
from motionlens.motion.directions import STEPS


def clips_of(bench):
    return [next(x for x in clip if x.task == "direction_mcq4") for clip in by_clip(bench)]


def batch_of(backbone, examples):
    (example,) = examples
    inputs = stock_inputs(backbone, example)
    vectors = torch.tensor([[STEPS[example.answer.lower()]] * 2], dtype=torch.float32)
    return {**inputs, "labels": inputs.input_ids, "motion_vectors": vectors}


@pytest.mark.parametrize("family", [x for x in STOCK if x != "llava_onevision"])  # it pools later
def test_it_adds_the_error_of_a_head_on_the_frames_mean_differences(folders, family, bench):
    backbone, example = load_backbone(folders[family] / "model"), clips_of(bench)[0]
    model, batch = backbone.model.requires_grad_(), batch_of(backbone, [example])
    plain = model(**{key: x for key, x in batch.items() if key != "motion_vectors"}).loss
    motion = motionlens.DeltaDirectLoss(model, weight=3)

    frames = torch.stack(pack(backbone, [example], None).visual.tokens).flatten(1, -2).mean(dim=1)
    deltas = frames[:, : model.motion_head.in_features].diff(dim=0)
    expected = (model.motion_head(deltas) - batch["motion_vectors"][0, 0]).square().mean()
    assert model(**batch).loss.item() == pytest.approx((plain + 3 * expected).item(), abs=1e-3)
    assert model(**batch | {"motion_vectors": 0 * batch["motion_vectors"]}).loss == plain
    with pytest.raises(motionlens.InputError, match="has 1 x 6 steps, and the model saw"):
        model(**batch | {"motion_vectors": torch.ones(1, 6, 2)})
    motion.remove()
    assert not hasattr(model, "motion_head")


def trained(backbone, bench, folder, accumulation=1, watches=False):
    set_seed(0)
    lora = LoraConfig(r=2, target_modules=["q_proj"], modules_to_save=["connector"])
    model = get_peft_model(
        AutoModelForImageTextToText.from_pretrained(backbone.model.name_or_path), lora
    )
    motion = motionlens.DeltaDirectLoss(model)
    arguments = TrainingArguments(
        folder,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=accumulation,
        max_steps=3,
        learning_rate=0.01,
        logging_steps=1,
        save_strategy="no",
        remove_unused_columns=False,
        use_cpu=True,
    )
    trainer = Trainer(model, arguments, partial(batch_of, backbone), clips_of(bench)[:1] * 6)
    if watches:
        trainer.add_callback(motionlens.DirectionCallback(trainer, every=2, scenes=2, frames=3))
    trainer.train()
    return trainer.state.log_history, motion.last


def test_it_trains_alike_under_accumulation_and_beside_the_callback(backbone, bench, tmp_path):
    (plain, motion), (split, _), (watched, _) = (
        trained(backbone, bench, tmp_path, **how)
        for how in ({}, {"accumulation": 2}, {"watches": True})
    )
    losses = [[x["loss"] for x in logs if "loss" in x] for logs in (plain, split, watched)]
    assert losses[0] == losses[2] == pytest.approx(losses[1], abs=1e-3)
    assert losses[0][0] > losses[0][-1] > motion > 0
    assert [x["step"] for x in watched if "direction_accuracy" in x] == [0, 2, 3]


def test_a_frozen_projector_or_a_batch_without_vectors_is_refused(backbone, bench):
    with pytest.raises(motionlens.InputError, match="the projector, which is frozen"):
        motionlens.DeltaDirectLoss(backbone.model)
    motionlens.DeltaDirectLoss(backbone.model.requires_grad_().train())
    with pytest.raises(motionlens.InputError, match="remove_unused_columns=False"):
        backbone.model(**stock_inputs(backbone, bench[0]))
