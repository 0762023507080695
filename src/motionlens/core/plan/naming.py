"""Giving a planned stage the name of its inputs' content, or of a stored result that is right."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from motionlens.core.contents import content_of, digests_of
from motionlens.core.files import read_json
from motionlens.core.plan import migration
from motionlens.core.plan.user_files import MANIFEST, datasets_of, named_files, used_files
from motionlens.core.provenance import is_finished
from motionlens.core.stages import Stage

S = TypeVar("S", bound=Stage)


def identified(stage: S) -> S:
    """Return the stage as it is to be run, or as it has been."""
    if files := named_files(stage):
        return migration.stored_reading(stage, files) or with_content(stage, files)
    if datasets_of(stage):
        return _on_todays_dataset(stage)
    return migration.stored_answers(stage) or stage


def with_content(stage: S, files: Sequence[Path]) -> S:
    return stage.model_copy(update={"content": content_of(digests_of(files))})


def _on_todays_dataset(stage: S) -> S:
    """Pass over each finished run whose files have changed since. The change names the next."""
    while is_finished(stage):
        if (manifest := stage.folder / MANIFEST).exists():
            then = read_json(manifest)
            if (now := digests_of(map(Path, then))) == then:
                break
        elif migration.is_unchanged(stage, files := used_files(stage)):
            break
        else:
            now = digests_of(files)
        stage = stage.model_copy(update={"content": content_of(now | {"": stage.content or ""})})
    return stage
