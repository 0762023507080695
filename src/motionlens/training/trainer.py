"""transformers' Trainer, taught to run an Objective on dealt hands."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PrinterCallback, Trainer

from motionlens.core.errors import InputError
from motionlens.models.footage import load_footage
from motionlens.training.dealing import Hand
from motionlens.training.objective import Objective

Part = tuple[str, float, float]  # a part of a pass's loss: its name, its value, the pass's weight


class ObjectiveTrainer(Trainer):
    """Gives each part of the model its own learning rate, and logs the parts of the loss."""

    def __init__(self, objective: Objective, **kwargs: Any) -> None:
        self.objective = objective
        self._parts: list[Part] = []
        self._loader = ThreadPoolExecutor(1)
        super().__init__(self.module(), data_collator=self._begin_loading, **kwargs)
        self.remove_callback(PrinterCallback)

    def _begin_loading(self, hands: list[Hand]) -> dict[str, Any]:
        """The Trainer collates one hand ahead, so its frames load while the model runs."""
        (hand,), fuse = hands, self.objective.backbone.fuse
        footage = [self._loader.submit(load_footage, scene, fuse) for scene in hand.scenes]
        return {"footage": footage, "weight": hand.weight}

    def module(self) -> nn.Module:
        return self.objective

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        objective, backbone, recipe = self.objective, self.objective.backbone, self.objective.recipe
        # A weight takes the last rate that applies, since Qwen's projector is in its encoder.
        parts = [
            (objective, recipe.head_learning_rate),
            (backbone.model, recipe.learning_rate),
            (backbone.encoder, recipe.encoder_learning_rate),
            *(
                (backbone.model.get_submodule(x), recipe.projector_learning_rate)
                for x in backbone.projector_paths
            ),
        ]
        rates = {x: rate for part, rate in parts for x in part.parameters() if x.requires_grad}
        groups = [
            {"params": [weight for weight, own in rates.items() if own == rate], "lr": rate}
            for rate in dict.fromkeys(rates.values())
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=recipe.betas, weight_decay=0, fused=True)
        return self.optimizer

    def _prepare_inputs(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return inputs  # they hold no tensors

    def compute_loss(self, model: nn.Module, inputs: Any, *args: Any, **kwargs: Any) -> Tensor:
        parts: dict[str, Tensor] = model([scene.result() for scene in inputs["footage"]])
        loss, weight = parts.pop("loss"), inputs["weight"]
        if not loss.isfinite():
            step = self.state.global_step + 1
            raise InputError(
                f"training: the loss is {loss.item()} at step {step}; lower the learning rates"
            )
        if weight:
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
