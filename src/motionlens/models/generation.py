"""Decoding every branch of some packs at once."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, DynamicCache

from motionlens.models.backbone import Backbone
from motionlens.models.packing import Batch

Ends = Sequence[Sequence[int]]  # where each prompt of each pack ends
Replies = list[list[list[int]]]  # the tokens of each branch of each pack
Limit = Callable[[int, int, list[int]], int]  # a pack, a branch and its tokens -> its new limit


class KeyValueCache(DynamicCache):
    """A cache that holds keys in attention's precision. Their rotation leaves them in float32."""

    def update(self, keys: Tensor, values: Tensor, *args: Any, **kwargs: Any) -> Any:
        return super().update(keys.to(values.dtype), values, *args, **kwargs)


def prefill(backbone: Backbone, batch: Batch) -> tuple[Tensor, Cache]:
    """Decode the prompts. Return their last hidden states, and the cache to continue from."""
    cache = KeyValueCache()  # with a config, its sliding layers would drop other branches' keys
    return backbone.decode(batch, cache), cache


def continue_branches(
    backbone: Backbone,
    batch: Batch,
    hidden: Tensor,
    cache: Cache,
    ends: Ends,
    max_new_tokens: int,
    choose: Callable[[Tensor], Tensor] | None = None,
    extend: Limit | None = None,
    stops: Collection[int] | None = None,
) -> Replies:
    """Generate the reply to each prompt of each pack, given where in its pack each prompt `ends`.

    `hidden` and `cache` come from `prefill`. Each step adds one token to every unfinished branch:
    the likeliest, or what `choose` makes of all the branches' last states. `extend` may give a
    reply that has reached `max_new_tokens` a higher limit. `stops` replace the model's own.
    """
    branches = _Branches(backbone, batch, hidden, cache, ends)
    replies: Replies = [[[] for _ in row] for row in ends]
    limits = {(row, at): max_new_tokens for row, tips in enumerate(ends) for at in range(len(tips))}
    stops = backbone.stop_tokens if stops is None else stops
    while limits:  # of the unfinished branches
        states = branches.states
        tokens = choose(states) if choose else backbone.logits(states).argmax(dim=-1)
        chosen = tokens.tolist()
        for row, at in list(limits):
            reply, token = replies[row][at], chosen[row][at]
            if token not in stops:
                reply.append(token)
                if extend and len(reply) == max_new_tokens:
                    limits[row, at] = extend(row, at, reply)
            if token in stops or len(reply) >= limits[row, at]:
                del limits[row, at]
        if limits:
            branches.advance(tokens, list(limits))
    return replies


def penalising(
    backbone: Backbone, prompts: Sequence[Sequence[list[int]]], penalty: float
) -> Callable[[Tensor], Tensor]:
    """Return a greedy `choose` with transformers' repetition penalty, which counts the prompt."""
    words = len(backbone.model.get_output_embeddings().weight)
    seen = torch.zeros(len(prompts), max(map(len, prompts)), words, dtype=torch.bool)
    for pack, row in enumerate(prompts):
        for branch, prompt in enumerate(row):
            seen[pack, branch, [token for token in set(prompt) if token < words]] = True
    seen = seen.to(backbone.device)

    def choose(states: Tensor) -> Tensor:
        logits = backbone.logits(states)
        lowered = torch.minimum(logits * penalty, logits / penalty)
        tokens = torch.where(seen, lowered, logits).argmax(dim=-1)
        seen.scatter_(-1, tokens[..., None], True)
        return tokens

    return choose


class _Branches:
    """The tip of each branch. A finished one adds no keys, and a finished pack leaves the cache."""

    def __init__(
        self, backbone: Backbone, batch: Batch, hidden: Tensor, cache: Cache, ends: Ends
    ) -> None:
        self._backbone, self._cache, self._videos = backbone, cache, batch.videos
        self._packs = list(range(len(ends)))  # those that the cache and the bias still hold
        rows = torch.tensor(self._packs, device=hidden.device)[:, None]
        tips = pad_sequence([rows.new_tensor(row) for row in ends], batch_first=True)
        self.states = hidden[rows, tips]  # (packs, branches, D)
        self._positions, self._bias = batch.positions[rows, tips], batch.bias[rows, tips]

    def advance(self, tokens: Tensor, unfinished: Sequence[tuple[int, int]]) -> None:
        """Append its token to each `unfinished` branch, given as (pack, branch)."""
        by_pack: dict[int, list[int]] = {}
        for pack, branch in unfinished:
            by_pack.setdefault(pack, []).append(branch)
        if len(by_pack) < len(self._packs):
            kept = tokens.new_tensor(list(map(self._packs.index, by_pack)))
            self._cache.batch_select_indices(kept)
            self._packs, self._bias = list(by_pack), self._bias[kept]
        # Finished branches pad a pack to the width of the widest.
        every, width = range(tokens.shape[1]), max(map(len, by_pack.values()))
        padded = [sorted(every, key=lambda x: x not in live)[:width] for live in by_pack.values()]
        packs, branches = tokens.new_tensor(self._packs)[:, None], tokens.new_tensor(padded)

        sees_itself = tokens.new_tensor(every)[:, None] == branches[:, None]
        self._bias = torch.cat([self._bias, sees_itself.to(self._bias).log()], dim=-1)
        self._positions = self._positions + 1
        added = Batch(
            self._backbone.embed(tokens[packs, branches]),
            self._positions[packs, branches],
            self._bias.take_along_dim(branches[..., None], dim=1),
            self._videos[packs[:, 0]],
        )
        self.states[packs, branches] = self._backbone.decode(added, self._cache)
