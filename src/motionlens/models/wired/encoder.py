"""Wiring the vision encoder, so that each patch's features say where the frame's object is.

The first layer measures how far each patch's colour is from the frame's mean colour. In the second,
each patch attends to those that stand out most, and copies their place. One frame shows no motion.
"""

from typing import Any

import torch
from torch import Tensor, nn

# The channels of the residual stream.
_ANCHORS = slice(0, 2)
_COLOUR, _CONTRAST = (2, 3, 4), 5
_PLACE, _OBJECTS_PLACE = (6, 7), (8, 9)  # each is (row, column), from -1 to 1
_FREE = slice(10, None)  # random: how the patch looks

_ANCHOR = 400.0
_SHARPNESS = 8  # at this gain, GELU is nearly a ReLU


def wire_encoder(encoder: Any) -> None:
    _wire_patches(encoder.embeddings)
    _undo_layer_norms(encoder)
    for layer in encoder.encoder.layers:  # so that the random parts leave the wired channels alone
        for output in layer.self_attn.out_proj, layer.mlp.fc2:
            output.weight[: _FREE.start] = 0
            output.weight[_FREE] *= 0.02
        _empty_first_head(layer.self_attn)
    first, second = encoder.encoder.layers
    _measure_contrast(first)
    _locate_object(second.self_attn)


def _wire_patches(embeddings: Any) -> None:
    patches, places = embeddings.patch_embedding.weight, embeddings.position_embedding.weight
    patches.zero_()
    patches[_FREE].normal_(std=0.02)
    for colour, channel in enumerate(_COLOUR):
        patches[channel, colour] = 1 / embeddings.patch_size**2
    side = torch.linspace(-1, 1, embeddings.num_patches_per_side)
    places.zero_()
    places[:, _PLACE] = torch.cartesian_prod(side, side)
    _centre(patches)
    _centre(places.T)


def _centre(weights: Tensor) -> None:
    """Shift the free channels so that all sum to zero, and LayerNorm finds no mean to subtract."""
    weights[_FREE] -= weights.sum(dim=0) / len(weights[_FREE])


def _undo_layer_norms(encoder: Any) -> None:
    """Give every patch two huge channels, so that each LayerNorm divides by a known constant."""
    bias = encoder.embeddings.patch_embedding.bias.zero_()
    bias[_ANCHORS] = torch.tensor([_ANCHOR, -_ANCHOR])
    for module in encoder.modules():
        if isinstance(module, nn.LayerNorm):
            module.weight.fill_(bias.std(correction=0))
            module.weight[_ANCHORS] = 0


def _empty_first_head(attention: Any) -> None:
    for projection in attention.q_proj, attention.k_proj, attention.v_proj:
        projection.weight[: attention.head_dim] = 0
    attention.out_proj.weight[:, : attention.head_dim] = 0


def _measure_contrast(layer: Any) -> None:
    """Subtract the mean colour with a head that attends evenly, and sum the absolute values."""
    attention, mlp = layer.self_attn, layer.mlp
    for slot, channel in enumerate(_COLOUR):
        attention.v_proj.weight[slot, channel] = 1
        attention.out_proj.weight[channel, slot] = -1
        for neuron, sign in enumerate((1, -1), start=2 * slot):
            mlp.fc1.weight[neuron] = 0
            mlp.fc1.weight[neuron, channel] = sign * _SHARPNESS
            mlp.fc2.weight[_CONTRAST, neuron] = 1 / _SHARPNESS


def _locate_object(attention: Any) -> None:
    attention.q_proj.bias[0] = 1 / attention.scale
    attention.k_proj.weight[0, _CONTRAST] = 12
    for slot, (own, objects) in enumerate(zip(_PLACE, _OBJECTS_PLACE, strict=True)):
        attention.v_proj.weight[slot, own] = 1
        attention.out_proj.weight[objects, slot] = 6  # so that it is the largest of the features
