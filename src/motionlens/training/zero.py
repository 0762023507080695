"""The Trainer on several ranks, under DeepSpeed's ZeRO."""

import copyreg
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import deepspeed
import torch
from accelerate.utils import gather_object
from deepspeed.runtime.fp16.loss_scaler import LossScaler
from deepspeed.runtime.zero.config import ZeroStageEnum
from deepspeed.utils import set_z3_leaf_modules
from deepspeed.utils.tensor_fragment import fragment_address
from torch import Tensor, nn

from motionlens.models.frames import Questions
from motionlens.training.objective import Objective
from motionlens.training.trainer import ObjectiveTrainer, Part

# We use none of DeepSpeed's own kernels. Left unset, this makes it look for a compiler, and use it.
deepspeed.ops.__compatible_ops__ = {}
# It reads its checkpoints as pickles. Allow tensors, and the few plain classes that it stores.
os.environ["TORCH_FORCE_WEIGHTS_ONLY_LOAD"] = "1"
torch.serialization.add_safe_globals([LossScaler, ZeroStageEnum, fragment_address])
# Early Python 3.11 stores an enum as a call of getattr, which must never be allowed.
copyreg.pickle(ZeroStageEnum, lambda stage: (ZeroStageEnum, (stage.value,)))


def zero_config(stage: int) -> dict[str, Any]:
    """Configure ZeRO. Precision is left to the backbone, so ranks compute as one process does."""
    sizes = ("train_batch_size", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps")
    return {
        **dict.fromkeys((*sizes, "gradient_clipping"), "auto"),
        "zero_optimization": {"stage": stage, "reduce_bucket_size": 20_000_000},
    }


class _Lockstep(nn.Module):
    """The objective, as a tree whose modules every rank calls alike.

    ZeRO-3 gathers a module's weights whenever it is called, with the help of all ranks. They call
    the encoder once for each scene, so only the decoder's layers are modules here.
    """

    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self._forward = objective.forward
        self.layers = objective.backbone.decoder.layers
        set_z3_leaf_modules(self, [type(self.layers[0])])
        in_layers = set(self.layers.parameters())
        for name, weight in objective.named_parameters():
            if weight not in in_layers:
                self.register_parameter(name.replace(".", "/"), weight)

    def forward(self, scenes: Sequence[Questions]) -> dict[str, Tensor]:
        return self._forward(scenes)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().load_state_dict(state_dict, strict=False)  # frozen weights are not stored


class ZeroTrainer(ObjectiveTrainer):
    def module(self) -> nn.Module:
        self.objective.train()
        return _Lockstep(self.objective)

    def train(self, **kwargs: Any) -> None:
        """Train, then gather the trained weights, where ZeRO-3 would leave empty tensors."""
        super().train(**kwargs)
        assert isinstance(self.model_wrapped, deepspeed.DeepSpeedEngine)
        trained = [weight for weight in self.objective.parameters() if weight.requires_grad]
        with deepspeed.zero.GatheredParameters(trained):
            whole = [weight.detach().clone() for weight in trained]
        for weight, values in zip(trained, whole, strict=True):
            weight.data = values

    def of_all_ranks(self, parts: list[Part]) -> Iterable[Part]:
        return gather_object(parts)

    def save_model(self, *args: Any, **kwargs: Any) -> None:
        """Save nothing, since DeepSpeed's checkpoint holds the weights."""

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        self.model_wrapped.save_checkpoint(output_dir, exclude_frozen_parameters=True)
        if self.args.should_save:
            torch.save(self.lr_scheduler.state_dict(), f"{output_dir}/scheduler.pt")

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        torch.distributed.barrier()  # what rank 0 writes next marks the checkpoint as whole
