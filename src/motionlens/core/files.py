"""Outputs that appear whole or not at all."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and move it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Unique, since two shards may write one file. Writers infer formats from the suffix.
    scratch = path.with_name(f".writing.{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        if path.is_dir():
            remove(path)
        scratch.replace(path)
    finally:
        remove(scratch)


def work_folder(output: Path, inputs: str) -> Path:
    """The folder for the work towards `output`, which its shards or ranks share.

    `inputs` is a digest of what the job reads: work left by a job with other inputs is dropped.
    """
    folder = output.with_name(f".resume.{output.name}") / inputs
    folder.mkdir(parents=True, exist_ok=True)
    for other in set(folder.parent.iterdir()) - {folder}:
        shutil.rmtree(other, ignore_errors=True)  # another shard may be at it too
    return folder


@contextmanager
def resumable(output: Path, inputs: str) -> Iterator[Path]:
    """Yield a work folder that outlives a failure, but not a success."""
    yield (folder := work_folder(output, inputs))
    remove(folder.parent)


def remove_half_written(folder: Path) -> None:
    """What `atomic` had begun when its process was killed."""
    for scratch in folder.glob(".writing.*"):
        remove(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(*paths: Path) -> str:
    """SHA-256 of a file, as `sha256sum` prints it; of several files or a folder, their chain."""
    files = [file for path in paths for file in (sorted(path.rglob("*")) or [path])]
    digests = []
    for file in filter(Path.is_file, files):
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else digest_text("".join(digests))


def digest_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
