"""The encoder's features on disk: a file for each frame, named by its pixels.

Files appear whole and never change, so any number of jobs may fill and read a cache at once.
"""

import shutil
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from motionlens.core.files import atomic


class FeatureCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, key: str) -> bool:
        return self._entry(key).exists()

    def size_of(self, key: str) -> int:
        return self._entry(key).stat().st_size

    def write(self, key: str, features: Tensor) -> None:
        features = features.cpu().contiguous()
        with atomic(self._entry(key)) as scratch:
            save_file({"features": features}, scratch, {"crc32": _checksum(features)})

    def copy(self, key: str, other: "FeatureCache") -> None:
        with atomic(self._entry(key)) as scratch:
            shutil.copyfile(other._entry(key), scratch)

    def read(self, key: str) -> Tensor | None:
        """Read a frame's features, or return None if its entry is missing or damaged."""
        if key not in self:
            return None
        with suppress(OSError, SafetensorError), safe_open(self._entry(key), "pt") as file:
            features, stored = file.get_tensor("features"), file.metadata()
            if stored in (None, {"crc32": _checksum(features)}):  # an earlier release stored none
                return features
        print(f"{self._entry(key)}: is damaged, so its frame is encoded again", file=sys.stderr)
        return None

    def _entry(self, key: str) -> Path:
        return self._folder / f"{key}.safetensors"


def _checksum(features: Tensor) -> str:
    return f"{zlib.crc32(features.view(torch.uint8).numpy().data):08x}"
