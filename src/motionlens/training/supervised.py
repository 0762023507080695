"""Supervised tuning on transformers' Trainer."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments, set_seed

from motionlens.core.errors import InputError
from motionlens.core.example import Example, by_clip, by_scene
from motionlens.core.files import atomic, read_json, write_json
from motionlens.core.progress import Progress
from motionlens.core.stages import Train
from motionlens.models.backbone import Backbone
from motionlens.training.objective import Objective
from motionlens.training.whitening import whitened

_SAVES = 30  # checkpoints in a run, so that an interruption loses a thirtieth of it


def train(
    backbone: Backbone,
    examples: Sequence[Example],
    stage: Train,
    output: Path,
    work: Path,
    callbacks: Sequence[TrainerCallback] = (),
) -> None:
    """Write a peft adapter to `output`, continuing from the last checkpoint in `work`."""
    set_seed(stage.seed)
    scenes = by_scene(examples)
    objective = Objective(backbone, stage.recipe, stage.features)
    with whitened(objective, scenes, stage.recipe.whitening):
        trainer = _Trainer(
            model=objective,
            args=_arguments(stage, work, backbone.device),
            train_dataset=[part for scene in scenes for part in _split(scene, stage.recipe.passes)],
            data_collator=lambda batch: {"scenes": batch},
            optimizers=(_optimizer(objective), None),
            callbacks=[_ShowProgress(f"Training {stage.name}"), *callbacks],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train(resume_from_checkpoint=_last_checkpoint(work))
    with atomic(output) as scratch:
        objective.tuned.save_pretrained(str(scratch))  # the motion head is left behind
        write_json(scratch / "losses.json", trainer.state.log_history[:-1])


def _split(scene: Sequence[Example], passes: int) -> list[list[Example]]:
    """Clips that begin at one place stay together, since a pack holds their first frame once."""
    clips = sorted(by_clip(scene), key=lambda clip: (clip[0].track or ())[:1])
    size = len(clips) // passes
    return [list(chain(*clips[at : at + size])) for at in range(0, len(clips), size)]


def _arguments(stage: Train, work: Path, device: torch.device) -> TrainingArguments:
    recipe = stage.recipe
    arguments = TrainingArguments(
        output_dir=str(work),
        seed=stage.seed,
        use_cpu=device.type == "cpu",
        num_train_epochs=1,
        train_sampling_strategy="sequential",  # the mix is a curriculum, and already shuffled
        per_device_train_batch_size=recipe.micro_batch_size,
        gradient_accumulation_steps=recipe.passes * recipe.batch_size // recipe.micro_batch_size,
        lr_scheduler_type=recipe.schedule,
        warmup_steps=recipe.warmup,
        logging_steps=1,
        logging_nan_inf_filter=False,
        save_steps=1 / _SAVES,
        save_total_limit=2,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        disable_tqdm=True,
        report_to="none",
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # DataParallel cannot split a list of scenes
    return arguments


def _optimizer(objective: Objective) -> torch.optim.Optimizer:
    backbone, recipe = objective.backbone, objective.recipe
    projector = nn.ModuleList(map(backbone.model.get_submodule, backbone.projector_paths))
    rates = [
        (backbone.decoder, recipe.learning_rate),
        (projector, recipe.projector_learning_rate),
        (objective.motion_loss, recipe.head_learning_rate),
    ]
    groups = [
        {"params": [weight for weight in part.parameters() if weight.requires_grad], "lr": rate}
        for part, rate in rates
        if part is not None
    ]
    return torch.optim.AdamW(groups, betas=recipe.betas, weight_decay=0, fused=True)


def _last_checkpoint(work: Path) -> str | None:
    """The Trainer writes a checkpoint in place, its state last: without that it is not whole."""
    whole = {}
    for state in work.glob("checkpoint-*/trainer_state.json"):
        with suppress(ValueError):
            whole[read_json(state)["global_step"]] = str(state.parent)
    return whole[max(whole)] if whole else None


class _Trainer(Trainer):
    """Logs the parts of the loss beside their sum."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._parts: dict[str, list[float]] = defaultdict(list)

    def compute_loss(self, model: nn.Module, inputs: Any, *args: Any, **kwargs: Any) -> Tensor:
        parts: dict[str, Tensor] = model(**inputs)
        loss = parts.pop("loss")
        if not loss.isfinite():
            step = self.state.global_step + 1
            raise InputError(
                f"training: the loss is {loss.item()} at step {step}; lower the learning rates"
            )
        for name, value in parts.items():
            self._parts[f"loss/{name}"].append(value.item())
        return loss

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        super().log(logs | {name: mean(values) for name, values in self._parts.items()}, start_time)
        self._parts.clear()


class _ShowProgress(TrainerCallback):
    def __init__(self, label: str) -> None:
        self._label = label

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._progress = Progress(self._label, state.max_steps, state.global_step)

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        parts = {
            key.removeprefix("loss/"): value
            for key, value in kwargs["logs"].items()
            if key.startswith("loss/")
        }
        if parts:
            losses = ", ".join(f"{name} {value:.2f}" for name, value in parts.items())
            self._progress.update(state.global_step, f"losses: {losses}")
