"""The encoder's features: computed when needed, or once for all runs and kept on disk."""

import shutil
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from motionlens.core.errors import InputError
from motionlens.core.example import Example, by_scene
from motionlens.core.files import atomic
from motionlens.core.progress import track
from motionlens.core.shard import WHOLE, Shard
from motionlens.models.backbone import Backbone
from motionlens.models.footage import Footage, load_footage

_AT_ONCE = 32  # frames in a pass of the encoder, which keeps every layer's output


class Visual(NamedTuple):
    """What the decoder is shown of some footage."""

    tokens: list[Tensor]  # in blocks (*layout, D): a frame's, or those that a branch adds
    slots: list[tuple[int, ...]]  # each clip's blocks, in order


def features_of(footage: Footage, backbone: Backbone, cache: Path | None) -> list[Tensor]:
    """For each of the footage's frames."""
    if cache is None or backbone.has_tuned_encoder:
        return _encode(backbone, footage.frames.values())
    return [_read(_entry(cache, key)).to(backbone.device) for key in footage.frames]


def visual_of(footage: Footage, features: Sequence[Tensor], backbone: Backbone) -> Visual:
    projected = [x for alike in _alike(features) for x in backbone.project(torch.stack(alike))]
    if not backbone.branch:
        return Visual(projected, [clip.frames for clip in footage.clips])
    visual = Visual([], [])
    for clip in footage.clips:  # what a branch makes of a frame depends on its neighbours
        blocks = backbone.branch(
            *(torch.stack([x[i] for i in clip.frames]) for x in (features, projected))
        )
        visual.slots.append(tuple(range(len(visual.tokens), len(visual.tokens) + len(blocks))))
        visual.tokens.extend(blocks)
    return visual


def fill_cache(
    cache: Path,
    backbone: Backbone,
    examples: Sequence[Example],
    label: str,
    shard: Shard = WHOLE,
    reuses: Path | None = None,
) -> None:
    """Encode each frame that is in neither `cache` nor `reuses`. Entries are named by pixels."""
    cache.mkdir(exist_ok=True)
    for scene in track(shard.of(by_scene(examples)), label):
        frames = load_footage(scene, backbone.fuse).frames
        for key in frames:
            if reuses and _entry(reuses, key).exists():
                with atomic(_entry(cache, key)) as scratch:
                    shutil.copyfile(_entry(reuses, key), scratch)
        missing = [key for key in frames if not _entry(cache, key).exists()]
        for key, features in zip(missing, _encode(backbone, map(frames.get, missing)), strict=True):
            with atomic(_entry(cache, key)) as scratch:
                save_file({"features": features.cpu().contiguous()}, scratch)


def _encode(backbone: Backbone, frames: Iterable[Any]) -> list[Tensor]:
    return [
        features
        for alike in _alike(frames)
        for at in range(0, len(alike), _AT_ONCE)
        for features in backbone.encode(np.stack(alike[at : at + _AT_ONCE]))
    ]


def _alike(frames: Iterable[Any]) -> list[list[Any]]:
    """Runs of one shape: real videos come in many sizes."""
    return [list(run) for _, run in groupby(frames, key=lambda frame: frame.shape)]


def _entry(cache: Path, key: str) -> Path:
    return cache / f"{key}.safetensors"


def _read(entry: Path) -> Tensor:
    try:
        return load_file(entry)["features"]
    except (OSError, SafetensorError) as error:
        cure = f"delete {entry.parent} and run again"
        raise InputError(f"{entry}: the cached frame is missing or damaged; {cure}") from error
