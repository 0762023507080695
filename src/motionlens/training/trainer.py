"""transformers' Trainer, taught to run an Objective on micro-batches."""

from collections import defaultdict, deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PrinterCallback, Trainer

from motionlens.core.errors import InputError
from motionlens.models.frames import LoadedFrames, load_frames
from motionlens.training.micro_batches import MicroBatch
from motionlens.training.objective import Objective

Part = tuple[str, float, float]  # a part of a pass's loss: its name, its value, the pass's weight


class ObjectiveTrainer(Trainer):
    """A Trainer with a learning rate for each part of the model, which logs the loss's parts."""

    def __init__(self, objective: Objective, **kwargs: Any) -> None:
        self.objective = objective
        self._parts: list[Part] = []
        self._loader, self._queue = ThreadPoolExecutor(1), deque[MicroBatch]()
        self._next: Future[list[LoadedFrames]] | None = None
        super().__init__(self.module(), data_collator=self._collate, **kwargs)
        self.remove_callback(PrinterCallback)

    def _collate(self, micro_batches: list[MicroBatch]) -> dict[str, list[MicroBatch]]:
        """Queue the micro-batches. The Trainer calls this at least one ahead, so we can preload."""
        self._queue += micro_batches
        return {"micro_batch": micro_batches}

    def _next_frames(self) -> list[LoadedFrames]:
        """Return the frames of the micro-batch that is due, and start loading the next one's."""
        due, started = self._queue.popleft(), self._next
        self._next = self._loader.submit(self._load, self._queue[0]) if self._queue else None
        return started.result() if started else self._load(due)

    def _load(self, micro_batch: MicroBatch) -> list[LoadedFrames]:
        fuse, width = self.objective.backbone.fuse, self.objective.backbone.flow_width
        return [load_frames(scene, fuse, width) for scene in micro_batch.scenes]

    def module(self) -> nn.Module:
        return self.objective

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        objective, backbone, recipe = self.objective, self.objective.backbone, self.objective.recipe
        projectors = map(backbone.model.get_submodule, backbone.projector_paths)
        branch_rate = recipe.branch_learning_rate or recipe.head_learning_rate
        # A weight takes the last rate that applies, since Qwen's projector is in its encoder.
        parts = [
            (objective, recipe.head_learning_rate),
            (objective.branch or nn.Identity(), branch_rate),
            (backbone.model, recipe.learning_rate),
            (backbone.encoder, recipe.encoder_learning_rate),
            *((projector, recipe.projector_learning_rate) for projector in projectors),
        ]
        rates = {x: rate for part, rate in parts for x in part.parameters() if x.requires_grad}
        groups = [
            {"params": [weight for weight in rates if rates[weight] == rate], "lr": rate}
            for rate in dict.fromkeys(rates.values())
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=recipe.betas, weight_decay=0, fused=True)
        return self.optimizer

    def _prepare_inputs(self, inputs: dict[str, list[MicroBatch]]) -> dict[str, list[MicroBatch]]:
        return inputs  # they hold no tensors

    def compute_loss(self, model: nn.Module, inputs: Any, *args: Any, **kwargs: Any) -> Tensor:
        (micro_batch,) = inputs["micro_batch"]
        assert micro_batch == self._queue[0]
        parts: dict[str, Tensor] = model(self._next_frames())
        loss = parts.pop("loss")
        if not loss.isfinite():
            cause = f"the loss is {loss.item()} at step {self.state.global_step + 1}"
            raise InputError(f"training: {cause}; lower the learning rates")
        if weight := micro_batch.weight:
            self._parts += [(name, value.item(), weight) for name, value in parts.items()]
        return weight * loss

    def of_all_ranks(self, parts: list[Part]) -> Iterable[Part]:
        return parts

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        passes = defaultdict(list)
        for name, value, weight in self.of_all_ranks(self._parts):
            passes[f"loss/{name}"].append((value, weight))
        for name, pairs in passes.items():
            values, weights = zip(*pairs, strict=True)
            logs[name] = float(np.average(values, weights=weights))
        super().log(logs, start_time)
        self._parts = []
