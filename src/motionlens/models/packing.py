"""Several prompts in one pass of the decoder.

Prompts about one clip begin alike. A Pack stores them as a tree in which each shared beginning
stands once. A token attends to its ancestors only and keeps the position that it has in its own
prompt, so the decoder computes just what it would for each prompt alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

_ROOT = -1


class Pack:
    def __init__(self, visual: Tensor, placeholder: int) -> None:
        """`visual` holds the projected frames, (F, N, D)."""
        self._per_frame = visual.shape[1]
        self._visual = visual.flatten(0, 1)
        self._placeholder = placeholder
        # (parent, position, token) -> index. A negative token t is row ~t of the visual tokens.
        self._nodes: dict[tuple[int, int, int], int] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def add(self, tokens: Sequence[int], frames: Sequence[int]) -> list[int]:
        """Add a prompt whose placeholders stand for `frames`. Return the index of each token."""
        size = self._per_frame
        rows = iter([frame * size + slot for frame in frames for slot in range(size)])
        path = [_ROOT]
        for position, token in enumerate(tokens):
            if token == self._placeholder:
                token = ~next(rows)
            path.append(self._nodes.setdefault((path[-1], position, token), len(self._nodes)))
        return path[1:]

    def tensors(self, embed: nn.Module) -> tuple[Tensor, Tensor, Tensor]:
        """Embeddings (L, D), positions (L,) and the bias of the attention scores (L, L)."""
        device = self._visual.device
        parents, positions, tokens = torch.tensor(list(self._nodes), device=device).T
        is_visual, rows = tokens < 0, (~tokens).clamp(min=0)
        text = embed(tokens.clamp(min=0))
        embeddings = torch.where(is_visual[:, None], self._visual[rows].to(text.dtype), text)

        sees = np.eye(len(self), dtype=bool)
        for node, parent in enumerate(parents.tolist()):
            if parent != _ROOT:
                sees[node] |= sees[parent]
        return embeddings, positions, torch.from_numpy(sees).to(text).log()


@dataclass(frozen=True)
class Batch:
    embeddings: Tensor  # (B, L, D)
    positions: Tensor  # (B, L)
    bias: Tensor  # (B, L, S), added to the attention scores of the S tokens so far


def collate(packs: Sequence[Pack], embed: nn.Module) -> Batch:
    embeddings, positions, biases = zip(*(pack.tensors(embed) for pack in packs), strict=True)
    length = max(map(len, packs))
    bias = biases[0].new_full((len(packs), length, length), -torch.inf)
    bias.diagonal(dim1=1, dim2=2).zero_()  # padding attends to itself, or its softmax is NaN
    for row, own in zip(bias, biases, strict=True):
        row[: len(own), : len(own)] = own
    return Batch(
        pad_sequence(list(embeddings), batch_first=True),
        pad_sequence(list(positions), batch_first=True),
        bias,
    )
