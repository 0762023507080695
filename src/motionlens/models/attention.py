"""Attention that skips what a Pack hides.

Most of a pack's attention matrix is masked, and a dense kernel computes it all the same. Nearby
tokens have the same ancestors, so each block of queries is run against just the keys that it sees.
On a CPU, plain matrix products over such small blocks beat the fused kernel.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "motionlens_packed"
BLOCK = 96


def packed_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, **kwargs: Any
) -> tuple[Tensor, None]:
    if bias is None or not bias.is_floating_point():  # the model's own forward, with no pack
        return sdpa_attention_forward(module, query, key, value, bias, **kwargs)
    query, key = (query * kwargs["scaling"]).to(value.dtype), key.to(value.dtype)
    blocks = zip(query.split(BLOCK, dim=2), bias.split(BLOCK, dim=2), strict=True)
    outputs = [_attend(queries, key, value, rows, kwargs["dropout"]) for queries, rows in blocks]
    return torch.cat(outputs, dim=1), None


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, dropout: float) -> Tensor:
    """Queries (B, H, L, D) against keys (B, G, S, D) that H / G heads share -> (B, L, H, D)."""
    seen = bias.amax(dim=(0, 1, 2)).isfinite().nonzero()[:, 0]
    key, value = key.index_select(2, seen), value.index_select(2, seen)
    grouped = query.reshape(*key.shape[:2], -1, query.shape[-1])
    scores = (grouped @ key.mT).view(*query.shape[:3], -1) + bias[..., seen].to(query.dtype)
    weights = nn.functional.dropout(scores.softmax(dim=-1), dropout)
    return (weights.view(*grouped.shape[:3], -1) @ value).view(query.shape).transpose(1, 2)


AttentionInterface.register(NAME, packed_attention)
AttentionMaskInterface.register(NAME, sdpa_mask)
