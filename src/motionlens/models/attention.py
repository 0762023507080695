"""Attention that skips what a Pack hides.

Most of a pack's attention matrix is masked, and a dense kernel computes it all the same. Nearby
tokens have the same ancestors, so each block of queries is run against just the keys that it sees.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "motionlens_packed"
BLOCK = 96


def packed_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, **kwargs: Any
) -> tuple[Tensor, None]:
    """Attend: queries (B, H, L, D), grouped keys and values (B, G, S, D) -> (B, L, H, D)."""
    if bias is None or not bias.is_floating_point():  # the model's own forward, with no pack
        return sdpa_attention_forward(module, query, key, value, bias, **kwargs)
    rows = bias.split(BLOCK, dim=2)
    seen = [block.amax(dim=(0, 1, 2)).isfinite().nonzero()[:, 0] for block in rows]
    biases = [block.index_select(3, columns) for block, columns in zip(rows, seen, strict=True)]
    options = {"dropout_p": kwargs["dropout"], "scale": kwargs["scaling"]}
    attend = partial(scaled_dot_product_attention, enable_gqa=True, **options)
    if torch.is_autocast_enabled("cpu"):
        halved = torch.get_autocast_dtype("cpu")
        query, key, value, *biases = (x.to(halved) for x in (query, key, value, *biases))
        attend = partial(_by_products, **options)
    blocks = map(attend, query.split(BLOCK, dim=2), _take(key, seen), _take(value, seen), biases)
    return torch.cat([block.transpose(1, 2) for block in blocks], dim=1), None


def _by_products(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor, dropout_p: float, scale: float
) -> Tensor:
    """Attend by matrix products: in CPU bfloat16, the fused backward is several times slower."""
    grouped = (query * scale).reshape(*key.shape[:2], -1, key.shape[-1])
    scores = (grouped @ key.mT).view(*query.shape[:3], -1)
    weights = dropout((scores + bias).softmax(dim=-1), dropout_p)
    return (weights.view(*grouped.shape[:3], -1) @ value).view(query.shape)


def _take(states: Tensor, seen: list[Tensor]) -> tuple[Tensor, ...]:
    """Gather every block's keys at once, since each gather costs a gradient of the full size."""
    if len(seen) == 1 and len(seen[0]) == states.shape[2]:  # as in each step of generating
        return (states,)
    return states.index_select(2, torch.cat(seen)).split(list(map(len, seen)), dim=2)


AttentionInterface.register(NAME, packed_attention)
AttentionMaskInterface.register(NAME, sdpa_mask)
