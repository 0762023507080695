"""The frozen encoder's features: computed when needed, or once for all runs and kept on disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from motionlens.core.errors import InputError
from motionlens.core.example import Example, by_scene
from motionlens.core.files import atomic
from motionlens.core.progress import track
from motionlens.models.backbone import Backbone
from motionlens.models.footage import Footage, load_footage


def features_of(footage: Footage, backbone: Backbone, cache: Path | None) -> Tensor:
    """(F, M, Dv), for the footage's frames."""
    if cache is None:
        return backbone.encode(np.stack(list(footage.frames.values())))
    return torch.stack([_read(_entry(cache, key)) for key in footage.frames]).to(backbone.device)


def fill_cache(cache: Path, backbone: Backbone, examples: Sequence[Example], label: str) -> None:
    """Encode each frame that `cache` lacks. Entries are named by their pixels."""
    cache.mkdir(exist_ok=True)
    for scene in track(by_scene(examples), label):
        frames = load_footage(scene).frames
        if missing := [key for key in frames if not _entry(cache, key).exists()]:
            encoded = backbone.encode(np.stack([frames[key] for key in missing]))
            for key, features in zip(missing, encoded, strict=True):
                with atomic(_entry(cache, key)) as scratch:
                    save_file({"features": features.cpu()}, scratch)


def _entry(cache: Path, key: str) -> Path:
    return cache / f"{key}.safetensors"


def _read(entry: Path) -> Tensor:
    try:
        return load_file(entry)["features"]
    except (OSError, SafetensorError) as error:
        cure = f"delete {entry.parent} and run again"
        raise InputError(f"{entry}: the cached frame is missing or damaged; {cure}") from error
