"""The user's labels of the exported sample: which pairs need the direction of a motion."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from motionlens.core.errors import InputError
from motionlens.core.pairs import Pair
from motionlens.datasets.annotations import Annotation, read_any_text, read_rows

_YES = ("yes", "y", "true", "1", "1.0", "directional")
_NO = ("no", "n", "false", "0", "0.0", "non-directional", "nondirectional", "non directional")
_MEANINGS = {"": None} | dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


def labelled_pairs(sample: Iterable[Pair], file: Path) -> list[Pair]:
    """Return the pairs that the file labels. A row with an empty label has not been looked at."""
    pairs, labels = {pair.id: pair for pair in sample}, dict[str, bool]()

    class Row(Annotation):
        """A row of the file. It checks itself against the sample, so that errors name the line."""

        id: str
        directional: bool | None

        @field_validator("directional", mode="before")
        @classmethod
        def _meaning(cls, cell: Any) -> bool | None:
            if (word := "" if cell is None else str(cell).strip().lower()) not in _MEANINGS:
                raise ValueError(f"{cell!r:.40} is no label; accepted: yes, no, or nothing")
            return _MEANINGS[word]

        @model_validator(mode="after")
        def _record(self) -> Self:
            if self.directional is None:
                return self
            if (key := self.id.lower()) not in pairs:
                cause = "is not in the sample; was it exported with other settings?"
                raise ValueError(f"id {self.id!r:.40} {cause}")
            if labels.setdefault(key, self.directional) != self.directional:
                raise ValueError(f"id {self.id} has the opposite label further up")
            return self

    read_rows(file, Row, read_any_text)
    if not labels:
        raise InputError(f"{file}: labels no pair; put yes or no in the column `directional`")
    return [pair._replace(label=labels[key]) for key, pair in pairs.items() if key in labels]
