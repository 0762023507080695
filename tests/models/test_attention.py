import gc
import weakref

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from motionlens.models.attention import BLOCK, packed_attention

LENGTHS = [1, BLOCK, 2 * BLOCK + 5]


def states(length):
    torch.manual_seed(length)
    query = torch.randn(2, length, 6, 8).transpose(1, 2).requires_grad_()
    key, value = (torch.randn(2, 2, length + 3, 8, requires_grad=True) for _ in range(2))
    return query, key, value


def mask(length, density):
    sees = torch.rand(2, 1, length, length + 3) < density
    return (sees | torch.eye(length, length + 3, dtype=bool)).float().log()


def with_gradients(output, inputs):
    weights = torch.linspace(-1, 2, output.numel()).view(output.shape)
    return output.float(), *torch.autograd.grad((output * weights).sum(), inputs)


def dense(inputs, bias):
    output = scaled_dot_product_attention(*inputs, bias, scale=0.3, enable_gqa=True)
    return with_gradients(output.transpose(1, 2), inputs)


@pytest.mark.parametrize("density", [0.002, 0.04, 1])  # the middle one has blocks of both kinds
@pytest.mark.parametrize("length", LENGTHS)
def test_blocks_give_the_dense_attention_and_its_gradients(length, density):
    inputs, bias = states(length), mask(length, density)
    ours, _ = packed_attention(None, *inputs, bias, scaling=0.3, dropout=0.0)
    expected = dense(inputs, bias)
    torch.testing.assert_close(with_gradients(ours, inputs), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("density", [0.002, 0.04, 1, None])  # an encoder has no mask
@pytest.mark.parametrize("length", LENGTHS)
def test_in_bfloat16_they_differ_from_float32s_by_rounding_alone(length, density):
    inputs, bias = states(length), density and mask(length, density)
    with torch.autocast("cpu", torch.bfloat16):
        ours, _ = packed_attention(None, *inputs, bias, scaling=0.3, dropout=0.0, is_causal=False)
    assert ours.dtype == torch.bfloat16
    for found, expected in zip(with_gradients(ours, inputs), dense(inputs, bias), strict=True):
        assert (found - expected).norm() <= 0.015 * expected.norm() + 0.01


def test_a_mask_is_freed_with_its_pass():
    inputs, bias = states(BLOCK + 1), mask(BLOCK + 1, 1)
    packed_attention(None, *inputs, bias, scaling=0.3, dropout=0.0)
    alive = weakref.ref(bias)
    del bias
    gc.collect()
    assert alive() is None
