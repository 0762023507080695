"""Faster ways to compute a model's matrix products. The weights and their names stay as they are.

A frozen linear layer multiplies float32 in the fastest way that the CPU has. torch leaves those
products to MKL. On AMD's processors it makes no use of AVX-512, and so takes over twice as long as
oneDNN. Without AVX-512, MKL is the faster.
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


class PatchProduct(nn.Conv3d):
    """A Conv3d that embeds patches of its kernel's size, as Qwen's does, by one matrix product.

    With torch 2.9 and cuDNN 9.10, the convolution takes 10 to 20 times as long in bfloat16
    (pytorch/pytorch#166122).
    """

    def forward(self, input: Tensor) -> Tensor:
        if input.shape[2:] != self.kernel_size:
            return super().forward(input)
        embedded = nn.functional.linear(input.flatten(1), self.weight.flatten(1), self.bias)
        return embedded[..., None, None, None]


def use_patch_products(model: nn.Module) -> None:
    for module in model.modules():
        if type(module) is nn.Conv3d and module.groups == 1 and module.padding == (0, 0, 0):
            module.__class__ = PatchProduct
