import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from motionlens.models.attention import BLOCK, packed_attention


@pytest.mark.parametrize("length", [1, BLOCK, 2 * BLOCK + 5])
def test_blocks_give_the_dense_attention_and_its_gradients(length):
    torch.manual_seed(length)
    query = torch.randn(2, 6, length, 8, requires_grad=True)
    key, value = (torch.randn(2, 2, length + 3, 8, requires_grad=True) for _ in range(2))
    sees = (torch.rand(2, 1, length, length + 3) < 0.01) | torch.eye(length, length + 3, dtype=bool)
    bias = sees.float().log()

    ours, _ = packed_attention(None, query, key, value, bias, scaling=0.3, dropout=0.0)
    dense = scaled_dot_product_attention(query, key, value, bias, scale=0.3, enable_gqa=True)
    torch.testing.assert_close(ours, dense.transpose(1, 2))
    gradients = [torch.autograd.grad(x.square().sum(), (query, key, value)) for x in (ours, dense)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
