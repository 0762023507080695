"""Fewer visual tokens while training: keep those where something happens, and merge the rest.

A merged token is the mean of its members and draws the attention of them all, so the decoder
sees nearly what it sees in evaluation, where nothing is merged.
"""

import torch
from torch import Tensor

BANDS = 4  # the other tokens of a frame become one for each horizontal band


def merge_tokens(visual: Tensor, kept: int) -> tuple[Tensor, Tensor]:
    """Visual tokens (F, N, D) of one scene -> the same with merges, and how many each stands for.

    The `kept` tokens that differ most from the scene's median frame stay. No label is used.
    """
    frames, tokens, _ = visual.shape
    with torch.no_grad():
        change = (visual - visual.quantile(0.5, dim=0)).norm(dim=-1)
    # Row i says which tokens the i-th is the mean of.
    members = torch.eye(tokens).to(visual).repeat(frames, 1, 1)
    for frame, order in enumerate(change.argsort(dim=1, descending=True, stable=True)):
        rest = order[kept:].sort().values
        for band in range(BANDS):
            if len(group := rest[rest * BANDS // tokens == band]):
                members[frame, group] = 0
                members[frame, group[len(group) // 2], group] = 1
    counts = members.sum(dim=-1)
    return (members / counts.clamp(min=1)[..., None]) @ visual, counts.long()
