"""The encoder's features: computed when needed, or once for all runs and kept on disk."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from motionlens.core.example import Example, by_scene
from motionlens.core.progress import track
from motionlens.core.shard import WHOLE, Shard
from motionlens.models.backbone import Backbone
from motionlens.models.cache import Budget, FeatureCache
from motionlens.models.frames import Frames, LoadedFrames, load_ahead


class Visual(NamedTuple):
    """What the decoder is shown of some footage."""

    tokens: list[Tensor]  # in blocks (*layout, D): a frame's, or those that a branch adds
    slots: list[tuple[int, ...]]  # each clip's blocks, in order


def features_of(footage: LoadedFrames, backbone: Backbone, folder: Path | None) -> list[Tensor]:
    """For each of the footage's frames, from the cache in `folder` where it has them."""
    if folder is None or backbone.has_tuned_encoder:
        return list(_encode(backbone, footage.frames).values())
    cache = FeatureCache(folder)
    found = {key: x for key in footage.frames if (x := cache.read(key)) is not None}
    found |= _encode(backbone, {key: x for key, x in footage.frames.items() if key not in found})
    return [found[key].to(backbone.device) for key in footage.frames]


def plain_visual(footage: LoadedFrames, features: Sequence[Tensor], backbone: Backbone) -> Visual:
    """The projector's tokens, with nothing added."""
    projected = [x for alike in _alike(features) for x in backbone.project(torch.stack(alike))]
    return Visual(projected, [clip.frames for clip in footage.clips])


def visual_of(footage: LoadedFrames, features: Sequence[Tensor], backbone: Backbone) -> Visual:
    plain = plain_visual(footage, features, backbone)
    if not (backbone.branch or backbone.injection):
        return plain
    visual = Visual([], [])
    for clip in footage.clips:  # what these make of a frame depends on its neighbours
        blocks = tokens = torch.stack([plain.tokens[frame] for frame in clip.frames])
        if backbone.branch:
            blocks = backbone.branch(torch.stack([features[x] for x in clip.frames]), tokens)
        elif backbone.injection and clip.is_video:
            assert clip.flow is not None, "the footage was loaded without its flow"
            channels = backbone.flow_on_tokens(clip.flow, clip.frame_size, tokens.shape[1:-1])
            blocks = backbone.injection(tokens, channels)
        visual.slots.append(tuple(range(len(visual.tokens), len(visual.tokens) + len(blocks))))
        visual.tokens.extend(blocks)
    return visual


def fill_cache(
    folder: Path,
    backbone: Backbone,
    examples: Sequence[Example],
    label: str,
    shard: Shard = WHOLE,
    reuses: Path | None = None,
    budget: Budget | None = None,
) -> int:
    """Encode each frame that is in neither `folder` nor `reuses`. Return how many scenes were
    left when the budget ran out."""
    folder.mkdir(exist_ok=True)
    cache, other = FeatureCache(folder), FeatureCache(reuses or folder)
    scenes = shard.of(by_scene(examples))
    for done, footage in zip(
        track(range(len(scenes)), label), load_ahead(scenes, backbone.fuse), strict=True
    ):
        missing = [key for key in footage.frames if key not in cache]
        if missing and budget and budget.is_spent():
            return len(scenes) - done
        for key in filter(other.__contains__, missing):
            cache.copy(key, other)
        new = {key: footage.frames[key] for key in missing if key not in cache}
        for key, features in _encode(backbone, new).items():
            cache.write(key, features)
        if budget:
            budget.spend(sum(map(cache.size_of, missing)))
    return 0


def _encode(backbone: Backbone, frames: dict[str, Frames]) -> dict[str, Tensor]:
    features = (
        each
        for alike in _alike(frames.values())
        for at in range(0, len(alike), backbone.frames_at_once)
        for each in backbone.encode(np.stack(alike[at : at + backbone.frames_at_once]))
    )
    return dict(zip(frames, features, strict=True))


def _alike(frames: Iterable[Any]) -> list[list[Any]]:
    """Runs of one shape: real videos come in many sizes."""
    return [list(run) for _, run in groupby(frames, key=lambda frame: frame.shape)]
