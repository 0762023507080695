"""Asking a model: one pass over a clip answers all of its questions, in scores and in text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from transformers import DynamicCache

from motionlens.core.example import Example
from motionlens.core.files import digest_text
from motionlens.core.progress import track
from motionlens.core.records import Record, batches, write_records
from motionlens.core.shard import WHOLE, Shard
from motionlens.core.stages import Evaluate
from motionlens.models.backbone import Backbone, Layout
from motionlens.models.features import features_of, visual_tokens
from motionlens.models.footage import ShownClip, load_footage
from motionlens.models.generation import continue_greedily
from motionlens.models.packing import Pack, collate


@dataclass(frozen=True)
class _Asked:
    example: Example
    prompt_hash: str
    end: int  # where in the pack the prompt ends
    options: list[tuple[list[int], list[int]]]  # each reply's tokens, and where they are predicted


def evaluate(
    backbone: Backbone,
    examples: Sequence[Example],
    stage: Evaluate,
    work: Path,
    shard: Shard = WHOLE,
) -> None:
    """Write each of the shard's batches to `work`, unless it was answered before."""
    files = batches(examples, stage.batch_size, work)
    own = shard.of(list(files))
    missing = [file for file in own if not file.exists()]
    for file in track(missing, f"Asking {stage.name}", done=len(own) - len(missing)):
        write_records(file, ask(backbone, files[file], stage.max_new_tokens, stage.features))


@torch.no_grad()
def ask(
    backbone: Backbone, examples: Sequence[Example], max_new_tokens: int, cache: Path | None = None
) -> list[Record]:
    footage = load_footage(examples, backbone.fuse)
    visual = visual_tokens(features_of(footage, backbone, cache), backbone)
    packs = [Pack(visual, backbone.placeholder) for _ in footage.clips]
    asked = [
        list(_pack(backbone, pack, clip, layout=visual[clip.frames[0]].shape[:-1]))
        for pack, clip in zip(packs, footage.clips, strict=True)
    ]

    batch, keys = collate(packs, backbone.embed), DynamicCache(config=backbone.decoder.config)
    hidden = backbone.decode(batch, keys)
    ends = [[question.end for question in row] for row in asked]
    replies = continue_greedily(backbone, batch, hidden, keys, ends, max_new_tokens)

    return [
        _record(backbone, question, clip, hidden[row], reply)
        for row, clip in enumerate(footage.clips)
        for question, reply in zip(asked[row], replies[row], strict=True)
    ]


def _pack(backbone: Backbone, pack: Pack, clip: ShownClip, layout: Layout) -> Iterator[_Asked]:
    for example in clip.examples:
        prompt = backbone.prompt(example, clip.times, layout)
        options = [
            (tokens, pack.add(prompt.followed_by(tokens[:-1]), clip.frames)[-len(tokens) :])
            for tokens in map(backbone.reply_tokens, example.replies)
        ]
        end = pack.add(prompt, clip.frames)[-1]
        yield _Asked(example, digest_text(str(prompt.tokens))[:16], end, options)


def _option_scores(backbone: Backbone, asked: _Asked, hidden: Tensor) -> tuple[float, ...]:
    places = sorted({place for _, predictors in asked.options for place in predictors})
    log_probs = dict(zip(places, backbone.logits(hidden[places]).log_softmax(-1), strict=True))
    return tuple(
        sum(log_probs[place][token].item() for token, place in zip(*option, strict=True))
        for option in asked.options
    )


def _record(
    backbone: Backbone, asked: _Asked, clip: ShownClip, hidden: Tensor, reply: list[int]
) -> Record:
    text, scores = backbone.tokenizer.decode(reply), _option_scores(backbone, asked, hidden)
    return Record.of(asked.example, text, clip.times, asked.prompt_hash, scores)
