"""A stage is one job's settings. Its folder is named by their hash.

A stage names its parents by their outputs' paths, which hold their own hashes. So a changed
setting makes new folders for what depends on it, and for nothing else. Raise a stage's `version`
when a change of the code changes its results.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from motionlens.core.files import digest_text
from motionlens.core.section import Section, later

ROOT = Path("results/stages")
SETTINGS = "settings.json"


class Stage(Section):
    product: ClassVar[str]  # the file or folder that its children read

    kind: str
    version: int = 1
    name: str  # for people; it begins the folder's name
    content: str | None = later(None)  # a digest of the user's files that it reads

    def to_json(self) -> str:
        return self.model_dump_json(indent=2)

    @property
    def folder(self) -> Path:
        return ROOT / self.kind / f"{self.name}-{digest_text(self.to_json())[:10]}"

    @property
    def output(self) -> Path:
        return self.folder / self.product

    @property
    def is_built(self) -> bool:
        return self.output.exists()

    @property
    def parents(self) -> list[Path]:
        return sorted({path for path in _paths(self.model_dump()) if path.is_relative_to(ROOT)})


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)
