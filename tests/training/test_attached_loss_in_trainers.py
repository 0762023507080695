"""DeltaDirectLoss under trainers that do not use the loss that a model returns."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from support.small import small_bench
from support.stock import stock_inputs
from torch.nn.functional import cross_entropy
from transformers import AutoModelForImageTextToText, Trainer, TrainingArguments, set_seed
from trl import SFTConfig, SFTTrainer

import motionlens
from motionlens.core.example import by_clip
from motionlens.models.loading import load_backbone

WEIGHT = 100
# One row moves throughout, and one in half of its steps. Their replies differ in length too.
VECTORS = torch.tensor([[[1.0, 0], [1, 0]], [[0, -1], [0, 0]]])
REPLIES = 1, 4


class Rig:
    """Two rows of video, and trainers that make one update on them by plain gradient descent."""

    def __init__(self, folder, output):
        self.folder, self.output, backbone = folder, str(output), load_backbone(folder)
        self.processor, self.path = backbone.processor, backbone.projector_path
        clips = by_clip(small_bench())
        first, other = (stock_inputs(backbone, clip[0]) for clip in clips[:2])
        pixels = {key: x for key, x in other.items() if key.startswith("pixel_values")}
        self.rows = [dict(first), dict(first) | pixels]
        for row, vectors, reply in zip(self.rows, VECTORS, REPLIES, strict=True):
            row["labels"], row["motion_vectors"] = row["input_ids"].clone(), vectors[None]
            row["labels"][:, :-reply] = -100

    def collate(self, items):
        return {key: torch.cat([self.rows[x["row"]][key] for x in items]) for key in self.rows[0]}

    def lora(self, **more):
        projector = self.path.rpartition(".")[2]
        return LoraConfig(r=2, target_modules=["q_proj"], modules_to_save=[projector], **more)

    def model(self, wrap=None):
        set_seed(0)
        model = AutoModelForImageTextToText.from_pretrained(self.folder)
        return get_peft_model(model, self.lora(), **wrap) if wrap is not None else model

    def trainer(self, kind, model, given=(), **settings):
        settings = {
            "per_device_train_batch_size": 2,
            "max_steps": 1,
            "optim": "sgd",
            "learning_rate": 0.01,
            "max_grad_norm": 0,
            "logging_steps": 1,
            "save_strategy": "no",
            "remove_unused_columns": False,
            "use_cpu": True,
            "bf16": False,
            "disable_tqdm": True,
            "report_to": "none",
        } | settings
        rows, given = Dataset.from_dict({"row": [0, 1]}), dict(given)
        if issubclass(kind, SFTTrainer):
            skip = {"skip_prepare_dataset": True}
            arguments = SFTConfig(self.output, dataset_kwargs=skip, max_length=None, **settings)
            given["processing_class"] = self.processor
        else:
            arguments = TrainingArguments(self.output, **settings)
        return kind(model, arguments, self.collate, rows, rows, **given)

    def update(self, kind, weight, wrap=None, given=(), **settings):
        """Return an update's logged loss, and what it did to the projector and to the head."""
        model = self.model(wrap)
        motionlens.DeltaDirectLoss(model, weight)
        before = self.trained(model)
        loss = self.trainer(kind, model, given, **settings).train().training_loss
        return loss, self.trained(model) - before

    def trained(self, model):
        names = self.path, "motion_head"
        named = model.named_parameters()
        chosen = (x for name, x in named if x.requires_grad and any(y in name for y in names))
        return torch.cat([x.detach().flatten() for x in chosen])

    def expected(self, wrap=None):
        """Return the weighted loss of both rows at once, and its update, without any trainer."""
        found = []
        for weight in WEIGHT, 0:
            motionlens.DeltaDirectLoss(model := self.model(wrap), weight)
            before = self.trained(model)
            (loss := model(**self.collate([{"row": 0}, {"row": 1}])).loss).backward()
            torch.optim.SGD(model.parameters(), 0.01).step()
            found.append((loss.item(), self.trained(model) - before))
        return found[0][0] - found[1][0], found[0][1] - found[1][1]

    def check(self, kind, wrap=None, **how):
        (loss, update), (without, plain) = (self.update(kind, x, wrap, **how) for x in (WEIGHT, 0))
        added, change = self.expected(wrap)
        assert added > 1
        assert loss - without == pytest.approx(added, rel=1e-3)
        torch.testing.assert_close(update - plain, change, rtol=1e-3, atol=1e-5)


@pytest.fixture(scope="module")
def rig(tiny_folder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        patch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        yield Rig(tiny_folder, tmp_path_factory.mktemp("trainer"))


def from_logits(outputs, labels, num_items_in_batch):
    logits, labels = outputs.logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten()
    return cross_entropy(logits, labels, reduction="sum") / num_items_in_batch


class OwnLoss(Trainer):
    loss_is_scaled_for_ga = False

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return model(**inputs).logits.square().mean()


SPLIT = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 2}
CASES = {
    "sft": (SFTTrainer, {}),
    "sft, accumulated, not checkpointed": (SFTTrainer, SPLIT | {"activation_checkpointing": False}),
    "sft with dft": (SFTTrainer, SPLIT | {"loss_type": "dft"}),
    "sft, smoothed": (SFTTrainer, SPLIT | {"label_smoothing_factor": 0.1}),
    "sft with a function": (SFTTrainer, SPLIT | {"given": {"compute_loss_func": from_logits}}),
    "sft with peft": (SFTTrainer, SPLIT | {"wrap": {}}),
    "accumulated": (Trainer, SPLIT | {"activation_checkpointing": True}),
    "smoothed": (Trainer, SPLIT | {"label_smoothing_factor": 0.1}),
    "with a function": (Trainer, {"given": {"compute_loss_func": from_logits}}),
    "with mixed peft": (Trainer, {"wrap": {"mixed": True}}),
    "a subclass": (OwnLoss, SPLIT),
}


@pytest.mark.parametrize("case", CASES)
def test_each_trainer_logs_and_descends_the_same_motion_loss(rig, case):
    kind, how = CASES[case]
    rig.check(kind, **how)


def test_so_does_a_qwen_whose_trainer_divides_by_the_number_of_batches(rig, folders):
    Rig(folders["qwen2_5_vl"] / "model", rig.output).check(SFTTrainer, **SPLIT)


def test_it_can_be_added_to_the_model_that_trl_has_wrapped_and_counts_in_evaluation(rig):
    given = {"peft_config": rig.lora(task_type="CAUSAL_LM")}
    trainer = rig.trainer(SFTTrainer, rig.model(), given)
    plain = rig.collate([{"row": 0}, {"row": 1}])
    plain = trainer.model(**{key: x for key, x in plain.items() if key != "motion_vectors"}).loss
    motion = motionlens.DeltaDirectLoss(trainer.model, WEIGHT)
    assert trainer.evaluate()["eval_loss"] == pytest.approx(plain.item() + WEIGHT * motion.last)
    assert trainer.train().training_loss == pytest.approx(plain.item() + WEIGHT * motion.last)


def test_it_is_refused_if_trl_wraps_the_model_afterwards(rig):
    motionlens.DeltaDirectLoss(model := rig.model())
    trainer = rig.trainer(SFTTrainer, model, {"peft_config": rig.lora(task_type="CAUSAL_LM")})
    with pytest.raises(motionlens.InputError, match=r"DeltaDirectLoss\(trainer.model\)"):
        trainer.train()


@pytest.mark.parametrize("restores", [False, True])
def test_a_resumed_peft_training_continues_with_its_head(rig, restores):
    def trained(checkpoint=None):
        how = {"max_steps": 2, "save_strategy": "steps", "save_steps": 1}
        how["restore_callback_states_from_checkpoint"] = restores
        trainer = rig.trainer(Trainer, rig.model({}), **how)
        motionlens.DeltaDirectLoss(trainer.model)
        trainer.train(checkpoint)
        return rig.trained(trainer.model)

    torch.testing.assert_close(trained(), trained(f"{rig.output}/checkpoint-1"))


class OwnStep(Trainer):
    def training_step(self, model, inputs, num_items_in_batch=None):
        self.accelerator.backward(loss := model(**inputs).logits.square().mean())
        return loss.detach()


class PastTheModel(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return model.model(input_ids=inputs["input_ids"][:, :2]).last_hidden_state.mean()


@pytest.mark.parametrize("kind", [OwnStep, PastTheModel])
def test_a_trainer_that_drops_it_is_refused_before_any_update(rig, kind):
    motionlens.DeltaDirectLoss(model := rig.model())
    before = rig.trained(model)
    with pytest.raises(motionlens.InputError, match="drop"):
        rig.trainer(kind, model).train()
    assert torch.equal(rig.trained(model), before)


def test_a_loop_that_drops_it_or_a_projector_that_was_frozen_since_is_refused(rig):
    motionlens.DeltaDirectLoss(model := rig.model())
    with pytest.raises(motionlens.InputError, match="this training drops the DeltaDirectLoss"):
        model(**rig.rows[0]).logits.sum().backward()
    model.model.requires_grad_(False)
    with pytest.raises(motionlens.InputError, match="cannot train the projector"):
        model(**rig.rows[0])


@pytest.mark.ranks
def test_two_ranks_descend_the_loss_of_their_joint_batch(tiny_folder, tmp_path):
    tests = str(Path(__file__).parents[1])
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([tests, *filter(None, [os.environ.get("PYTHONPATH")])]),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
    }
    command = [sys.executable, __file__, tiny_folder, tmp_path]
    ranks = [
        subprocess.Popen(command, env=environment | {"RANK": x, "LOCAL_RANK": x}) for x in "01"
    ]
    try:
        assert [rank.wait(timeout=600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()


if __name__ == "__main__":  # as one of those ranks
    folder, output = map(Path, sys.argv[1:])
    meeting, rank = (output / "meeting").as_uri(), int(os.environ["RANK"])
    torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
    for smoothing in 0, 0.1:
        how = {"label_smoothing_factor": smoothing, "ddp_find_unused_parameters": True}
        Rig(folder, output).check(SFTTrainer, {}, per_device_train_batch_size=1, **how)
