"""Attention that skips what a Pack hides.

Most of a pack's attention matrix is masked, and a dense kernel computes it all the same. Nearby
tokens have the same ancestors, so each block of queries is run against just the keys that it sees.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask
from transformers.integrations.sdpa_attention import sdpa_attention_forward

NAME = "motionlens_packed"
BLOCK = 96


def packed_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, **kwargs: Any
) -> tuple[Tensor, None]:
    if bias is None or not bias.is_floating_point():  # the model's own forward, with no pack
        return sdpa_attention_forward(module, query, key, value, bias, **kwargs)
    outputs = []
    for queries, rows in zip(query.split(BLOCK, dim=2), bias.split(BLOCK, dim=2), strict=True):
        seen = rows.amax(dim=(0, 1, 2)).isfinite().nonzero()[:, 0]
        keys, values = key.index_select(2, seen), value.index_select(2, seen)
        outputs.append(sdpa_attention_forward(module, queries, keys, values, rows[..., seen], **kwargs)[0])
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(NAME, packed_attention)
AttentionMaskInterface.register(NAME, sdpa_mask)
