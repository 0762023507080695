"""Naming a planned stage by its inputs' content, or after a stored result that is still right."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from motionlens.core.contents import content_of, digests_of
from motionlens.core.files import read_json
from motionlens.core.paths import MANIFEST
from motionlens.core.stage import Stage
from motionlens.stages import migration
from motionlens.stages.datasets import DatasetReader

S = TypeVar("S", bound=Stage)
R = TypeVar("R", bound=DatasetReader)


def identified(stage: S) -> S:
    """Return the stage under its final name: that of its files' content, or of a stored run."""
    if files := stage.user_files():
        return migration.stored_reading(stage, files) or with_content(stage, files)
    if isinstance(stage, DatasetReader):
        return _on_todays_dataset(stage) if stage.user_datasets() else stage
    return migration.stored_answers(stage) or stage


def with_content(stage: S, files: Sequence[Path]) -> S:
    return stage.model_copy(update={"content": content_of(digests_of(files))})


def _on_todays_dataset(stage: R) -> R:
    """Skip each finished run whose files have changed since. The change names the next run."""
    while stage.is_finished:
        if (manifest := stage.folder / MANIFEST).exists():
            then = read_json(manifest)
            if (now := digests_of(map(Path, then))) == then:
                break
        elif migration.is_unchanged(stage, files := stage.used_files()):
            break
        else:
            now = digests_of(files)
        stage = stage.model_copy(update={"content": content_of(now | {"": stage.content or ""})})
    return stage
