"""The model as a policy: it samples traces of a clip, and gives their log-probabilities.

Both pass the clip's frames through the decoder, once for all of a group.
"""

from collections.abc import Collection, Sequence
from copy import copy, deepcopy
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.distributions import Categorical

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.datasets.stgr.prompts import frozen
from motionlens.models.backbone import Backbone
from motionlens.models.features import features_of, visual_of
from motionlens.models.frames import LoadedFrames, joined, load_ahead, load_frames, loader_threads
from motionlens.models.generation import continue_branches, prefill
from motionlens.models.packing import Pack, Prompt, collate
from motionlens.motion.traces import as_fractions
from motionlens.settings.gspo import Gspo

# A step of decoding reads every weight, so prompts share it. More would only take more memory.
_PROMPTS_AT_ONCE = 4


class Rollout(NamedTuple):
    tokens: list[int]  # with the end of the turn, unless it was cut off
    log_probs: list[float]
    text: str  # with its boxes as fractions


class Group(NamedTuple):
    rollouts: list[Rollout]
    still: str | None  # the greedy trace on frozen frames, if it was asked for


class _Shown(NamedTuple):
    pack: Pack
    prompts: list[tuple[Prompt, tuple[int, ...]]]  # with their frames; a frozen twin comes second
    units: tuple[float, float]


class Policy:
    def __init__(self, backbone: Backbone, recipe: Gspo, cache: Path | None) -> None:
        self.backbone, self._recipe, self._cache = backbone, recipe, cache
        self._round: dict[Example, LoadedFrames] = {}  # sampled from once, and scored many times
        # A sampled placeholder would be read as a visual token that no frame gives.
        added = backbone.tokenizer.added_tokens_decoder
        reserved = {backbone.placeholder, *(key for key, token in added.items() if token.special)}
        reserved |= backbone.stop_tokens  # so that every trace ends as in training
        reserved.discard(backbone.end_of_turn)
        self.banned = torch.tensor(sorted(reserved), device=backbone.device)

    def frozen_copy(self) -> "Policy":
        backbone = copy(self.backbone)
        backbone.model = deepcopy(backbone.model).requires_grad_(False).eval()
        reference = Policy(backbone, self._recipe, self._cache)
        reference._round = self._round
        return reference

    def start_round(self, examples: Sequence[Example]) -> None:
        """Load the examples' frames, and keep them until the next round."""
        self._round.clear()
        backbone, groups = self.backbone, ([example] for example in examples)
        threads = loader_threads(backbone.device)
        for loaded in load_ahead(groups, backbone.fuse, backbone.signals, threads):
            (example,) = loaded.clips[0].examples
            self._round[example] = loaded

    @torch.no_grad()
    def sample(
        self, examples: Sequence[Example], with_frozen: Collection[Example] = ()
    ) -> list[Group]:
        """Sample a group of traces for each example.

        Those in `with_frozen` also get one greedy trace on frozen frames, in the same passes.
        """
        groups = []
        for start in range(0, len(examples), _PROMPTS_AT_ONCE):
            batch = examples[start : start + _PROMPTS_AT_ONCE]
            groups += self._sample([self._show(x, with_frozen=x in with_frozen) for x in batch])
        return groups

    def _sample(self, shown: Sequence[_Shown]) -> list[Group]:
        backbone, recipe, size = self.backbone, self._recipe, self._recipe.group
        ends = []
        for pack, prompts, _ in shown:
            moving, *still = (pack.add(*prompt)[-1] for prompt in prompts)
            ends.append([moving] * size + still)
        log_probs = []

        def choose(hidden: Tensor) -> Tensor:
            scores = self._log_probs(hidden)
            tokens = scores.argmax(dim=-1)
            likely = nucleus(scores[:, :size], recipe.top_p)
            tokens[:, :size] = Categorical(logits=likely).sample()
            log_probs.append(scores.gather(-1, tokens[..., None])[..., 0])
            return tokens

        batch = collate([x.pack for x in shown], backbone.embed)
        hidden, keys = prefill(backbone, batch)
        limit = recipe.max_new_tokens
        replies = continue_branches(backbone, batch, hidden, keys, ends, limit, choose)

        groups = []
        by_pack = torch.stack(log_probs, dim=-1).tolist()
        for (*_, units), branches, scores in zip(shown, replies, by_pack, strict=True):
            texts = [as_fractions(backbone.tokenizer.decode(x), units) for x in branches]
            rollouts = []
            for at in range(size):
                tokens = [*branches[at], backbone.end_of_turn][:limit]
                rollouts.append(Rollout(tokens, scores[at][: len(tokens)], texts[at]))
            groups.append(Group(rollouts, texts[size] if len(texts) > size else None))
        return groups

    def score(
        self, example: Example, completions: Sequence[list[int]]
    ) -> list[tuple[Tensor, Tensor]]:
        """Return each token's log-probability, and the entropy where it was drawn."""
        pack, ((prompt, frames),), _ = self._show(example)
        places = [pack.add(prompt.followed_by(x[:-1]), frames)[-len(x) :] for x in completions]
        (hidden,) = self.backbone.decode(collate([pack], self.backbone.embed))
        found = []
        for positions, tokens in zip(places, completions, strict=True):
            scores = self._log_probs(hidden[positions])
            entropy = Categorical(logits=scores.detach()).entropy()
            found.append((scores[range(len(positions)), tokens], entropy))
        return found

    def _log_probs(self, hidden: Tensor) -> Tensor:
        logits = self.backbone.logits(hidden) / self._recipe.temperature
        return logits.index_fill(-1, self.banned, -torch.inf).log_softmax(dim=-1)

    def _load(self, example: Example) -> LoadedFrames:
        fuse, signals = self.backbone.fuse, self.backbone.signals
        return self._round.get(example) or load_frames([example], fuse, signals)

    def _show(self, example: Example, with_frozen: bool = False) -> _Shown:
        backbone, examples, prompts = self.backbone, [example], []
        if with_frozen:
            examples.append(frozen(example, self._load(example).clips[0].times))
        loaded = joined(map(self._load, examples))
        visual, slots = visual_of(loaded, features_of(loaded, backbone, self._cache), backbone)
        layout = visual[slots[0][0]].shape[:-1]
        for asked, clip, frames in zip(examples, loaded.clips, slots, strict=True):
            prompt = backbone.prompt(asked, clip.times, layout)
            room = backbone.decoder.config.max_position_embeddings - prompt.positions[-1][0] - 1
            if room < self._recipe.max_new_tokens:
                raise InputError(
                    f"{asked.id}: its prompt leaves room for {room} new tokens; show fewer "
                    "frames, or lower motion_o.gspo.max_new_tokens"
                )
            prompts.append((prompt, frames))
        is_repaired = not loaded.clips[0].is_for_base_model
        pack = Pack(visual, backbone.placeholder, is_repaired)
        return _Shown(pack, prompts, backbone.box_units(layout))


def nucleus(log_probs: Tensor, top_p: float) -> Tensor:
    """Keep the likeliest tokens that together have the probability `top_p`, and rule out the rest.

    transformers' TopPLogitsWarper sorts the whole vocabulary, which on a CPU takes longer than a
    small model's step.
    """
    if top_p == 1:
        return log_probs
    probs = log_probs.exp()
    # The tokens below this bound hold less than 1 - top_p in all, so they need no sorting.
    candidates = (probs >= (1 - top_p) / probs.shape[-1]).sum(dim=-1).max()
    likeliest = probs.topk(int(candidates)).values
    kept = (likeliest.cumsum(dim=-1) - likeliest < top_p).sum(dim=-1, keepdim=True)
    return log_probs.masked_fill(probs < likeliest.gather(-1, kept - 1), -torch.inf)
