"""Llama's RMS norm with less memory traffic, for frozen layers on a CPU.

transformers' norm writes five tensors of the residual stream's size, and its backward pass ten.
Under autocast, each of the projections that follow it, and each of their LoRAs, then casts its
output again.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.llama.modeling_llama import LlamaRMSNorm


class _FrozenNorm(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, norm: LlamaRMSNorm) -> Tensor:
        squares = torch.linalg.vector_norm(states, dim=-1, keepdim=True).square()
        scale = (squares / states.shape[-1] + norm.variance_epsilon).rsqrt()
        context.norm = norm  # and not its weight, which ZeRO-3 empties between its uses
        context.save_for_backward(states, scale)
        normed: Tensor = (states * scale).mul_(norm.weight)
        is_halved = torch.is_autocast_enabled("cpu")
        return normed.to(torch.get_autocast_dtype("cpu")) if is_halved else normed

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        states, scale = context.saved_tensors
        gradient = gradients[0].to(states, copy=True).mul_(context.norm.weight)
        along = torch.linalg.vecdot(gradient, states)[..., None] / states.shape[-1]
        return gradient.mul_(scale).addcmul_(states, along * scale**3, value=-1), None


class FastRmsNorm(LlamaRMSNorm):
    """A norm before linear layers, whose output is already in the precision that they take."""

    def forward(self, hidden_states: Tensor) -> Tensor:
        is_float32 = hidden_states.dtype == self.weight.dtype == torch.float32
        if hidden_states.device.type != "cpu" or not is_float32 or self.weight.requires_grad:
            return super().forward(hidden_states)
        return _FrozenNorm.apply(hidden_states, self)


def use_fast_norms(layers: nn.Module) -> None:
    """Replace the norms within a decoder's layers, if they are Llama's."""
    for module in layers.modules():
        if type(module) is LlamaRMSNorm:
            module.__class__ = FastRmsNorm
