"""Frozen linear layers that multiply float32 in the fastest way that the CPU has.

torch leaves those products to MKL. On AMD's processors it makes no use of AVX-512, and so takes
over twice as long as oneDNN. Without AVX-512, MKL is the faster.
"""

from math import prod
from typing import Any

import torch
from torch import Tensor, nn

IS_AVAILABLE = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
USES_ONE_DNN = IS_AVAILABLE and torch.backends.cpu.get_cpu_capability() == "AVX512"

_FEW_ROWS = 32  # as in a step of decoding


def by_one_dnn(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _OneDnnProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: nn.Linear) -> Tensor:
        context.layer = layer
        return by_one_dnn(inputs, layer.weight, layer.bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return by_one_dnn(gradients[0].contiguous(), context.layer.weight.T), None


class FastLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        is_plain = input.device.type == "cpu" and not torch.is_autocast_enabled("cpu")
        is_float32 = input.dtype == self.weight.dtype == torch.float32
        is_frozen = not any(weight.requires_grad for weight in self.parameters())
        if not (is_plain and is_float32 and is_frozen and input.numel()):
            return super().forward(input)
        if USES_ONE_DNN:
            return _OneDnnProduct.apply(input.contiguous(), self)
        if prod(input.shape[:-1]) > _FEW_ROWS:
            return super().forward(input)
        # With the weight on the left, MKL takes half the time on so few rows.
        columns = self.weight @ input.reshape(-1, self.in_features).T
        output = columns.T.contiguous().view(*input.shape[:-1], -1)
        return output if self.bias is None else output + self.bias


def use_fast_products(model: nn.Module) -> None:
    for module in model.modules():
        if IS_AVAILABLE and type(module) is nn.Linear:
            module.__class__ = FastLinear
