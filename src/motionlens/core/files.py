"""File helpers: atomic writes, work folders, locks and digests."""

import fcntl
import hashlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from motionlens.core.errors import InputError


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
    """Make the folder for the work towards `output`, which its shards or ranks share.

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


@contextmanager
def locked(folder: Path, shared: bool = False) -> Iterator[None]:
    """Lock `folder`, waiting for other processes. Those that pass `shared` may work together."""
    folder.mkdir(parents=True, exist_ok=True)
    how = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with (folder / ".lock").open("a+") as file:
        with suppress(OSError):  # some clusters' file systems have no locks
            try:
                fcntl.flock(file, how | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for another command, which works in {folder}", file=sys.stderr)
                fcntl.flock(file, how)
        yield


def remove_half_written(folder: Path) -> None:
    """Remove the scratch files that `atomic` left when its process was killed."""
    for scratch in folder.glob(".writing.*"):
        remove(scratch)


def require_writable(path: Path, *suffixes: str) -> None:
    """Refuse, before any work, a path that cannot be written or has none of the `suffixes`."""
    if suffixes and (path.suffix not in suffixes or path.is_dir()):
        raise InputError(f"{path}: must be a file that ends in {' or '.join(suffixes)}")
    folder = next((x for x in path.absolute().parents if x.exists()), path)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        cause = f"{folder} is no folder that you may change"
        raise InputError(f"{path}: cannot be written, since {cause}")


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(*paths: Path) -> str:
    """Return a file's SHA-256. For several files or a folder, hash their digests in order."""
    files = [file for path in paths for file in (sorted(path.rglob("*")) or [path])]
    digests = []
    for file in filter(Path.is_file, files):
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else digest_text("".join(digests))


def digest_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
