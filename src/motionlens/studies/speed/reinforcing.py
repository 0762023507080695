"""A round of GSPO, against the stock GRPOTrainer with the frames as images.

Both draw the same random numbers, and so the same traces. They give a checksum of each, and a
sample of each update's gradient.
"""

import json
import re
from math import log
from typing import Any

import torch
from datasets import Dataset
from peft import PeftModel
from PIL import Image
from transformers import PrinterCallback, TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from motionlens.core.example import Example
from motionlens.datasets.clips import load_clip
from motionlens.models.backbone import Backbone
from motionlens.models.features import fill_cache
from motionlens.models.tuned import add_adapter, save_tuned
from motionlens.settings.gspo import Gspo
from motionlens.studies.speed import plain
from motionlens.studies.speed.timing import Setup, Work
from motionlens.studies.speed.tuning import LORA
from motionlens.studies.speed.workload import story
from motionlens.training.gspo import make_trainer
from motionlens.training.policy import Policy
from motionlens.training.rewards import score_trace

_FRAME = re.compile("<fake_token_around_image>.*?<fake_token_around_image>")

# So hot that the random numbers alone choose: rounding changes no token, and no trace ends early.
_HOT = 1e5


class _Stock(GRPOTrainer):
    def _send_telemetry(self) -> None:
        """Send nothing. TRL would report each run to the hub."""


class _SameDraws(TrainerCallback):
    def on_step_begin(self, *args: Any, **kwargs: Any) -> None:
        torch.manual_seed(0)


class _Gradients(TrainerCallback):
    """Samples the gradient of LoRA's B, which alone has one at first, in units of its RMS."""

    def __init__(self) -> None:
        self.sample: list[float] = []

    def on_pre_optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        weights = kwargs["model"].named_parameters()
        whole = torch.cat([x.grad.flatten() for name, x in weights if "lora_B.default" in name])
        size = whole.square().mean().sqrt()
        self.sample += [log(size), *(whole[::97] / size).tolist()]


def ours(setup: Setup) -> Work:
    recipe, example = _prepare(setup)
    backbone, cache = setup.backbone(), setup.folder / "features"
    folders = setup.folder / "sft", setup.folder / "work"
    trainer = make_trainer(backbone, [example], recipe, *folders, 0, cache, [_SameDraws()])

    def work() -> list[float]:
        fill_cache(cache, backbone, [example], "Encoding")
        return _train(trainer)

    return work


def baseline(setup: Setup) -> Work:
    recipe, example = _prepare(setup)
    backbone = setup.backbone()
    row, end = _as_images(backbone, example), backbone.end_of_turn
    banned = Policy(backbone, recipe, None).banned
    del backbone  # or it would count as the baseline's memory
    model, processor = plain.load(setup)
    processor.image_processor.do_image_splitting = False
    processor.tokenizer.eos_token_id = end
    # `suppress_tokens` would ban them in sampling alone, and ours bans them in the loss too.
    bias = torch.zeros_like(model.lm_head.weight[:, 0]).index_fill(0, banned, -1e3 * _HOT)
    model.lm_head.bias = torch.nn.Parameter(bias, requires_grad=False)

    def reward(completions: list[list[dict[str, str]]], **_: Any) -> list[float]:
        record = json.loads(example.record)
        return [sum(score_trace(turn["content"], record).values()) for (turn,) in completions]

    arguments = GRPOConfig(
        output_dir=str(setup.folder / "work"),
        importance_sampling_level="sequence",
        loss_type="grpo",
        epsilon=recipe.clip[0],
        epsilon_high=recipe.clip[1],
        beta=recipe.kl_weight,
        num_generations=recipe.group,
        per_device_train_batch_size=recipe.group,
        num_iterations=recipe.updates,
        max_steps=recipe.updates,
        learning_rate=recipe.learning_rate,
        lr_scheduler_type="cosine",
        weight_decay=0.01,
        max_grad_norm=5,
        use_bias_correction_kl=False,
        temperature=recipe.temperature,
        top_p=recipe.top_p,
        max_completion_length=recipe.max_new_tokens,
        **plain.trainer_arguments(setup),
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # as many as ours has
    trainer = _Stock(
        PeftModel.from_pretrained(model, setup.folder / "sft", is_trainable=True),
        reward,
        arguments,
        Dataset.from_list([row]),
        processing_class=processor,
        callbacks=[_SameDraws()],
    )
    trainer.remove_callback(PrinterCallback)
    return lambda: _train(trainer)


def _prepare(setup: Setup) -> tuple[Gspo, Example]:
    """Save a new adapter that stands for SFT's, and return the recipe and the example."""
    torch.manual_seed(0)
    save_tuned(add_adapter(setup.backbone(), LORA), setup.folder / "sft")
    recipe = Gspo(prompts=1, max_new_tokens=setup.settings.max_new_tokens, top_p=1)
    recipe = recipe.without_grounding.model_copy(update={"temperature": _HOT})
    return recipe, story(setup.settings.clips)


def _as_images(backbone: Backbone, example: Example) -> dict[str, Any]:
    """Build a chat with images, whose tokens are those of the chat with the video."""
    clip = load_clip(example.source)
    first, *others = _FRAME.split(backbone.video_text(clip.times, ()) + example.text_at(clip.times))
    content = [{"type": "text", "text": first}]
    for text in others:
        content += [{"type": "image"}, {"type": "text", "text": text}]
    images = list(map(Image.fromarray, clip.frames))
    return {"prompt": [{"role": "user", "content": content}], "images": images}


def _train(trainer: GRPOTrainer) -> list[float]:
    reward, checksums = trainer.reward_funcs[0], list[float]()

    def noting(completion_ids: list[list[int]], **others: Any) -> Any:
        """Record checksums, and add them to the rewards, whose ties would leave no gradient."""
        checksums.extend(map(sum, completion_ids))
        return [(x or 0) + y % 97 / 97 for x, y in zip(reward(**others), checksums, strict=True)]

    trainer.reward_funcs[0] = noting
    trainer.add_callback(gradients := _Gradients())
    trainer.train()
    return [*checksums, *gradients.sample]
