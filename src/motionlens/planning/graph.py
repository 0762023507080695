"""The planned stages: their final names, and which of them have yet to run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from motionlens.core.contents import content_of, digests_of
from motionlens.core.files import read_json
from motionlens.core.paths import MANIFEST, PROVENANCE, SETTINGS
from motionlens.core.stage import Stage, read_stage
from motionlens.stages import migration
from motionlens.stages.datasets import DatasetReader
from motionlens.stages.models import FetchModel

S = TypeVar("S", bound=Stage)
R = TypeVar("R", bound=DatasetReader)


class Graph(dict[Path, Stage]):
    """The stages by their folders."""

    def __init__(self) -> None:
        self._identified: dict[Path, Any] = {}
        self._stored = cache(_stored_by_name)

    def identified(self, stage: S) -> S:
        """Return the stage under its name, which depends on users' files and stored results."""
        if (asked := stage.folder) not in self._identified:
            self._identified[asked] = self._stored_twin(_renewed(_identify(stage)))
        return cast(S, self._identified[asked])

    def _stored_twin(self, stage: S) -> S:
        """Return a finished stage that differs in its batch size alone, or else the stage."""
        if stage.batching and not stage.is_finished:
            for settings in self._stored(stage.folder.parent).get(stage.name, ()):
                twin = cast(S, read_stage(settings))
                if twin.is_finished and _unbatched(twin) == _unbatched(stage):
                    return twin
        return stage

    def add(self, stage: S) -> S:
        """Add a stage to the plan. Use the one that is returned, whose folder may differ."""
        found = self.identified(stage)
        return cast(S, self.setdefault(found.folder, found))

    def pending(self, wanted: Iterable[Stage]) -> list[Stage]:
        """List the stages that have yet to run for `wanted`, each after its parents."""
        return self.lineage(wanted, until=lambda stage: stage.is_done)

    def lineage(
        self, stages: Iterable[Stage], until: Callable[[Stage], bool] = lambda _: False
    ) -> list[Stage]:
        """List the stages and all that they are made from, each after its parents."""
        found, seen = [], set()

        def visit(folder: Path) -> None:
            if folder not in seen and not until(stage := self[folder]):
                for parent in stage.parents:
                    visit(parent.parent)
                found.append(stage)
            seen.add(folder)

        for stage in stages:
            visit(stage.folder)
        return found


def _identify(stage: S) -> S:
    """Return the stage under its final name: that of its files' content, or of a stored run."""
    if files := stage.user_files():
        return migration.stored_reading(stage, files) or with_content(stage, files)
    if isinstance(stage, DatasetReader):
        return _on_todays_dataset(stage) if stage.user_datasets() else stage
    return migration.stored_answers(stage) or stage


def _renewed(stage: S) -> S:
    """Rename a model whose stored results are wrong, and with it all that was made from it."""
    if isinstance(stage, FetchModel) and (
        migration.had_photo_sizes(stage) or migration.had_other_means(stage)
    ):
        return _renewed(stage.model_copy(update={"version": stage.version + 1}))
    return stage


def _stored_by_name(kind: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for settings in sorted(kind.glob(f"*/{SETTINGS}")):
        if settings.with_name(PROVENANCE).exists():
            found[settings.parent.name.rpartition("-")[0]].append(settings)
    return found


def _unbatched(stage: Stage) -> dict[str, Any]:
    return stage.model_dump(exclude=stage.batching)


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
