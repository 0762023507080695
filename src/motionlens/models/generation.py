"""Decoding every branch of some packs at once."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache

from motionlens.models.backbone import Backbone
from motionlens.models.packing import Batch


def continue_branches(
    backbone: Backbone,
    batch: Batch,
    hidden: Tensor,
    cache: Cache,
    ends: Sequence[Sequence[int]],
    max_new_tokens: int,
    choose: Callable[[Tensor], Tensor] | None = None,
) -> list[list[list[int]]]:
    """The reply to each prompt of each pack, given where in its pack each prompt `ends`.

    `hidden` and `cache` come from decoding `batch`. Each step adds one token to every branch:
    the likeliest, or what `choose` makes of the branches' last states.
    """
    device = hidden.device
    rows = torch.arange(len(ends), device=device)[:, None]
    tips = pad_sequence([torch.tensor(row, device=device) for row in ends], True, padding_value=-1)
    finished = tips < 0
    hidden, positions, bias = (
        hidden[rows, tips],
        batch.positions[rows, tips],
        batch.bias[rows, tips],
    )
    own_branch = torch.eye(tips.shape[1]).log().to(bias).expand(len(ends), -1, -1)

    steps = []
    for step in range(1, max_new_tokens + 1):
        tokens = choose(hidden) if choose else backbone.logits(hidden).argmax(dim=-1)
        finished |= tokens == backbone.end_of_turn
        steps.append(tokens.masked_fill(finished, -1))
        if finished.all() or step == max_new_tokens:
            break
        bias = torch.cat([bias, own_branch], dim=-1)
        added = Batch(backbone.embed(tokens), positions + step, bias, batch.videos)
        hidden = backbone.decode(added, cache)

    replies = torch.stack(steps, dim=-1).tolist()
    return [
        [[token for token in reply if token >= 0] for reply in row[: len(wanted)]]
        for row, wanted in zip(replies, ends, strict=True)
    ]
