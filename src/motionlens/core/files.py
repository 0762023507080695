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
from itertools import count
from pathlib import Path
from typing import Any

from motionlens.core.errors import InputError
from motionlens.core.paths import ROOT

_SCRATCH = ".writing."


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and move it to `path` if the block succeeds.

    It replaces whatever is there. For a path that a user names, see OutputFile and output_folder.
    """
    with _scratch(path.parent, path.name) as scratch:
        yield scratch
        if path.is_dir():
            remove(path)
        scratch.replace(path)


@contextmanager
def _scratch(folder: Path, name: str) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    # Unique, since two shards may write one file. Writers infer formats from the suffix.
    scratch = folder / f"{_SCRATCH}{uuid.uuid4().hex[:8]}.{name}"
    try:
        yield scratch
    finally:
        remove(scratch)


class OutputFile:
    """A file that a user has named as a command's output. Make it before the command's work.

    It replaces only the file that was there at that time, and never one that was saved since.
    """

    def __init__(self, path: Path, *suffixes: str) -> None:
        require_writable(path, *suffixes)
        self.path, self._found = path, _stamp(path)

    @property
    def existed(self) -> bool:
        return self._found is not None

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch path, and move that file into place if the block succeeds."""
        path = self.path
        with _scratch(path.parent, path.name) as scratch:
            yield scratch
            if self.existed and _stamp(path) == self._found:
                scratch.replace(path)
            elif not _move_if_free(scratch, path):
                names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
                other = next(name for name in names if _move_if_free(scratch, name))
                cause = "was saved while this command ran, and is left as it is"
                raise InputError(f"{path}: {cause}; the command's own result is {other}")

    def write_text(self, text: str) -> None:
        with self.writing() as scratch:
            scratch.write_text(text, encoding="utf-8")


def _stamp(path: Path) -> tuple[int, ...] | None:
    """Return what changes when a file is saved, or None if its name is free."""
    try:
        about = path.lstat()
    except FileNotFoundError:
        return None
    return about.st_ino, about.st_size, about.st_mtime_ns


def require_empty_folder(folder: Path) -> None:
    """Refuse, before any work, a folder for output that holds something or cannot be written."""
    require_writable(folder)
    # A command that is run in the folder keeps its work there, and continues from that.
    work = Path.cwd() / ROOT.parts[0] if ROOT.is_dir() else None
    entries = folder.resolve().iterdir() if folder.is_dir() else ()
    if folder.is_file() or any(x != work and not x.name.startswith(_SCRATCH) for x in entries):
        raise InputError(f"{folder}: holds something else; name another folder with --output")


@contextmanager
def output_folder(folder: Path, last: str) -> Iterator[Path]:
    """Yield a scratch path for a folder, whose entries go to `folder` if the block succeeds.

    A folder that exists is filled and not replaced, since a shell may be in it, or files may have
    reached it meanwhile. The entry `last`, which shows that the output is whole, arrives last.
    """
    home = folder.resolve()
    # A folder that exists may be on another file system than its parent.
    with _scratch(home if home.is_dir() else home.parent, home.name) as scratch:
        yield scratch
        if _move_if_free(scratch, home):
            return
        if not home.is_dir():
            raise _taken(folder)
        moved = []
        try:
            for name in sorted((x.name for x in scratch.iterdir()), key=lambda x: x == last):
                if not _move_if_free(scratch / name, home / name):
                    raise _taken(folder / name)
                moved.append(name)
        except BaseException:
            for name in moved:
                (home / name).rename(scratch / name)
            raise


def _taken(path: Path) -> InputError:
    fix = "Name another folder with --output, and the command continues"
    return InputError(f"{path}: appeared while this command ran, and is left as it is. {fix}")


def _move_if_free(source: Path, target: Path) -> bool:
    """Move a file or folder unless `target` exists, and return whether it was moved."""
    # Creating the name reserves it. A hard link would too, but not every file system has those.
    try:
        if source.is_dir():
            target.mkdir()
        else:
            target.touch(exist_ok=False)
    except FileExistsError:
        return False
    source.replace(target)
    return True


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
    for scratch in folder.glob(f"{_SCRATCH}*"):
        remove(scratch)


def require_writable(path: Path, *suffixes: str) -> None:
    """Refuse, before any work, a path that cannot be written or has none of the `suffixes`."""
    if suffixes and (path.suffix not in suffixes or path.is_dir()):
        raise InputError(f"{path}: must be a file that ends in {' or '.join(suffixes)}")
    parents = (x for x in path.absolute().parents if x.exists())
    folder = path if path.is_dir() else next(parents, path)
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
