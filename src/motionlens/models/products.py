"""Frozen linear layers that multiply by oneDNN on a CPU.

torch leaves float32 products to MKL, which takes over twice as long on AMD's processors.
"""

import platform
from typing import Any

import torch
from torch import Tensor, nn

IS_AVAILABLE = torch.backends.mkldnn.is_available() and platform.machine() == "x86_64"


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: nn.Linear) -> Tensor:
        context.layer = layer
        return linear(inputs, layer.weight, layer.bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return linear(gradients[0].contiguous(), context.layer.weight.T), None


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        is_plain = input.device.type == "cpu" and not torch.is_autocast_enabled("cpu")
        is_float32 = input.dtype == self.weight.dtype == torch.float32
        is_frozen = not any(weight.requires_grad for weight in self.parameters())
        if is_plain and is_float32 and is_frozen and input.numel():
            return _Product.apply(input.contiguous(), self)
        return super().forward(input)


def use_one_dnn(model: nn.Module) -> None:
    for module in model.modules():
        if IS_AVAILABLE and type(module) is nn.Linear:
            module.__class__ = OneDnnLinear
