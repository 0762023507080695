"""The encoder's features on disk: a file for each frame, named by its pixels.

Files appear whole and never change, so any number of jobs may fill and read a cache at once.
"""

import os
import shutil
import sys
import zlib
from contextlib import suppress
from math import inf
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from motionlens.core.files import atomic

_RECOUNTS = 100  # of the disk in use, while one job would spend a whole budget


class Budget:
    """The disk that all the caches under `root` may take together."""

    def __init__(self, root: Path, gigabytes: float) -> None:
        self._root, self._limit = root, 1e9 * gigabytes
        self._found, self._written = 0, inf

    def spend(self, size: int) -> None:
        self._written += size

    def is_spent(self) -> bool:
        if self._written > self._limit / _RECOUNTS:  # other jobs have been writing too
            self._found, self._written = _bytes_in(self._root), 0
        return self._found + self._written >= self._limit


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


def _bytes_in(root: Path) -> int:
    total = 0
    for folder, _, names in os.walk(root):
        for name in names:
            with suppress(FileNotFoundError):  # another job has just renamed it
                total += Path(folder, name).stat().st_size
    return total
