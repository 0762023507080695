"""The stage that makes a table or a figure."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from motionlens.core.section import Section, later
from motionlens.core.stages.base import Stage
from motionlens.core.stages.census import CensusResults
from motionlens.core.stages.diagnosis import Diagnosed


class Row(Section):
    """A method in a table."""

    label: str
    parent: str | None  # the label of the row that it is tested against
    records: dict[str, Path]  # by the name of the examples
    absent: dict[str, str] = Field(default_factory=dict)  # why it has no records of the others
    reruns: tuple[dict[str, Path], ...] = later(())  # the same, under each further seed
    seeds: tuple[int, ...] = later(())  # of them all, if there are several
    reads_flow: bool = later(False)  # such a row is ours, and sees more frames than the others
    adapter: Path | None = later(None)  # where its curves are drawn
    published_as: str | None = None
    published: dict[str, float] = Field(default_factory=dict)  # by column


def target_of(name: str) -> str:
    """A report's path in results/, without a suffix. The second paper's have their own folder."""
    return name.replace("motion_o_", "motion_o/")


class Report(Stage):
    """A table or a figure; `name` says which."""

    product = ""  # it has several files, and no children
    kind: Literal["report"] = "report"
    scale: str
    rows: tuple[Row, ...] = ()
    score_by: str = "reply"
    columns: tuple[str, ...] = ()  # the names of its examples, present or not
    examples: dict[str, Path] = Field(default_factory=dict)
    absent: dict[str, str] = Field(default_factory=dict)  # why the others are missing
    sources: dict[str, str] = Field(default_factory=dict)  # of a table of settings
    noted: dict[str, Path] = later({})  # more data, whose notes stand beside it
    diagnosed: Diagnosed | None = later(None)
    census: CensusResults | None = later(None)

    @property
    def is_built(self) -> bool:
        return (self.folder / f"{self.name}.provenance.json").exists()
