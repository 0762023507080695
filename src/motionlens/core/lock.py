"""The lock file, which holds each hub repository to the commit that its first download found."""

import re
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from motionlens.core.errors import InputError
from motionlens.core.files import locked, write_json
from motionlens.core.paths import ROOT

LOCK = Path("results/hub.lock.json")

_COMMIT = re.compile(r"[0-9a-f]{40}")


def locked_commit(repo: str, revision: str) -> str | None:
    """Return the commit that a revision stands for, if it is one itself or has been locked."""
    return revision if _COMMIT.fullmatch(revision) else _read().get(f"{repo}@{revision}")


def lock(repo: str, revision: str, find: Callable[[], str]) -> str:
    """Return a revision's commit. The first call has `find` it, and later ones obey that."""
    if commit := locked_commit(repo, revision):
        return commit
    found = find()
    with locked(ROOT):  # another job may have come first
        commits = {f"{repo}@{revision}": found} | _read()
        write_json(LOCK, dict(sorted(commits.items())))
    return commits[f"{repo}@{revision}"]


def _read() -> dict[str, str]:
    if not LOCK.exists():
        return {}
    try:
        commits = TypeAdapter(dict[str, str]).validate_json(LOCK.read_bytes())
    except ValidationError as error:
        raise InputError(f"{LOCK}: must be a JSON object of commits, by NAME@BRANCH") from error
    for name in (name for name, commit in commits.items() if not _COMMIT.fullmatch(commit)):
        raise InputError(f"{LOCK}: {name}: must be a commit, of 40 hexadecimal digits")
    return commits
