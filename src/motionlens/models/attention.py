"""Attention that skips what a Pack hides.

Most of a pack's attention matrix is masked, and a dense kernel computes it all the same. Nearby
tokens have the same ancestors, so each block of queries is run against just the keys that it sees.
"""

from functools import partial
from math import ceil
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from torch.utils.weak import WeakIdKeyDictionary
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

from motionlens.models import sdpa

NAME = "motionlens_packed"
BLOCK = 96

_KEYS_AT_ONCE = 16  # oneDNN compiles a kernel for each shape, so a block's keys come in multiples


class Block(NamedTuple):
    """What some consecutive queries of a pack see."""

    keys: Tensor | None  # their indices, or None for all of them
    bias: Tensor | None  # (B, 1, queries, keys), added to the scores


_BLOCKS = WeakIdKeyDictionary()  # by attention mask, which all layers of a pass share


def packed_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, **kwargs: Any
) -> tuple[Tensor, None]:
    """Attend: queries (B, H, L, D), grouped keys and values (B, G, S, D) -> (B, L, H, D)."""
    by_products = torch.is_autocast_enabled("cpu") and not kwargs["dropout"]
    dtype = torch.get_autocast_dtype("cpu") if by_products else query.dtype
    if bias is not None and bias.is_floating_point():
        if bias not in _BLOCKS:
            _BLOCKS[bias] = [_block_of(rows, dtype) for rows in bias.split(BLOCK, dim=2)]
        blocks = _BLOCKS[bias]
    elif by_products and bias is None and kwargs.get("is_causal") is False:  # in an encoder
        blocks = [Block(None, None)] * ceil(query.shape[2] / BLOCK)
    else:  # the model's own forward, with no pack
        return sdpa.attention(module, query, key, value, bias, **kwargs)
    if by_products:
        query, key, value = (states.to(dtype) for states in (query, key, value))
        return _ByProducts.apply(query, key, value, blocks, kwargs["scaling"]), None
    options = {"dropout_p": kwargs["dropout"], "scale": kwargs["scaling"], "enable_gqa": True}
    attended = map(
        partial(scaled_dot_product_attention, **options),
        query.split(BLOCK, dim=2),
        _seen_by_each(key, blocks),
        _seen_by_each(value, blocks),
        [block.bias for block in blocks],
    )
    with sdpa.without_cudnn():
        return torch.cat([block.transpose(1, 2) for block in attended], dim=1), None


def _block_of(rows: Tensor, dtype: torch.dtype) -> Block:
    """Find the keys that some rows of a mask see. The result does not keep the mask alive."""
    keys = rows.amax(dim=(0, 1, 2)).isfinite().nonzero()[:, 0]
    if len(keys) == rows.shape[3]:  # as in each step of generating
        return Block(None, rows.to(dtype, copy=True))
    padding = 0, -len(keys) % _KEYS_AT_ONCE
    bias = pad(rows.index_select(3, keys).to(dtype), padding, value=-torch.inf)
    return Block(pad(keys, padding), bias)


def _seen(states: Tensor, block: Block) -> Tensor:
    """Gather the keys or the values (B, G, S, D) that a block sees."""
    return states if block.keys is None else states.index_select(2, block.keys)


def _seen_by_each(states: Tensor, blocks: list[Block]) -> list[Tensor]:
    """Gather for all blocks at once, since each gather costs a gradient of the full size."""
    if not (indices := [block.keys for block in blocks if block.keys is not None]):
        return [states] * len(blocks)
    gathered = iter(states.index_select(2, torch.cat(indices)).split(list(map(len, indices)), 2))
    return [states if block.keys is None else next(gathered) for block in blocks]


class _ByProducts(torch.autograd.Function):
    """Attention by matrix products. In CPU bfloat16, torch's fused kernel is far slower."""

    @staticmethod
    def forward(
        context: Any, query: Tensor, key: Tensor, value: Tensor, blocks: list[Block], scale: float
    ) -> Tensor:
        key, value = (key * scale).contiguous(), value.contiguous()
        output = query.new_empty(query.transpose(1, 2).shape)
        parts = query.split(BLOCK, dim=2), output.transpose(1, 2).split(BLOCK, dim=2)
        kept = []
        for queries, outputs, block in zip(*parts, blocks, strict=True):
            scores = _grouped(queries, key) @ _seen(key, block).mT
            if block.bias is not None:
                scores.view(*queries.shape[:3], -1).add_(block.bias)
            weights = scores.softmax(dim=-1)
            outputs.copy_((weights @ _seen(value, block)).view(outputs.shape))
            if any(context.needs_input_grad):
                kept.append(weights)
        context.blocks, context.scale = blocks, scale
        context.save_for_backward(query, key, value, *kept)
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        query, key, value, *kept = context.saved_tensors
        of_query = torch.empty_like(query)
        of_key, of_value = (torch.zeros_like(x, dtype=torch.float32) for x in (key, value))
        parts = (x.split(BLOCK, dim=2) for x in (query, of_query, gradients[0].transpose(1, 2)))
        for queries, of_queries, of_outputs, weights, block in zip(
            *parts, kept, context.blocks, strict=True
        ):
            of_outputs = _grouped(of_outputs, key)
            of_weights = of_outputs @ _seen(value, block).mT
            of_scores = torch._softmax_backward_data(of_weights, weights, -1, weights.dtype)
            of_queries.copy_((of_scores @ _seen(key, block)).view(of_queries.shape))
            _add_at(of_key, block, of_scores.mT @ _grouped(queries, key))
            _add_at(of_value, block, weights.mT @ of_outputs)
        return of_query, (context.scale * of_key).to(key), of_value.to(value), None, None


def _grouped(heads: Tensor, key: Tensor) -> Tensor:
    """Stack the heads that share keys: (B, H, L, D) -> (B, G, H / G x L, D)."""
    return heads.reshape(*key.shape[:2], -1, heads.shape[-1])


def _add_at(total: Tensor, block: Block, part: Tensor) -> None:
    if block.keys is None:
        total += part
    else:
        total.index_add_(2, block.keys, part.float())


AttentionInterface.register(NAME, packed_attention)
AttentionMaskInterface.register(NAME, sdpa_mask)
