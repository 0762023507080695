"""The store of one model's pooled states on one domain. docs/diagnosis.md gives its format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from motionlens.analysis.labels import label
from motionlens.analysis.measures import Array
from motionlens.analysis.protocol import StoreFiles
from motionlens.core.choices import pick
from motionlens.core.errors import InputError
from motionlens.core.example import Example, read_examples
from motionlens.core.files import atomic, write_text
from motionlens.core.records import CUT, Record
from motionlens.evaluation.exchange import question_id

INDEX = "states.json"

# Layers come first, so that one is read without the others.
_AXES = {
    "encoder": ("clips", "steps", "width"),
    "projector": ("clips", "steps", "width"),
    "visual": ("layers", "clips", "steps", "width"),
    "readout": ("layers", "questions", "width"),
    "lens": ("layers", "questions", "options"),
}


class _Index(BaseModel):
    format: Literal["states/1"]
    model: str
    questions: list[str]
    replies: list[str]
    cut: list[int] = []  # the places of those that reached their limit


class Store:
    def __init__(self, files: StoreFiles, held_out: float) -> None:
        self.folder, self.examples = files.states, read_examples(files.examples)
        index = self._read_index(files.model)
        self.replies, self.cut = index.replies, set(index.cut)
        self.questions = label(self.examples, held_out)
        self.clips = self.questions.drop_duplicates("clip")  # indexed by their first questions

    def picked(self, row: int) -> int | None:
        """Return the number of the option that a question's reply picks, if it picks one."""
        example = self.examples[row]
        return pick(self.replies[row], example.options, example.lettered, is_cut=row in self.cut)

    def has(self, tap: str) -> bool:
        return self._file(tap).exists()

    @property
    def layers(self) -> range:
        return range(1, len(self._open("readout")) + 1)

    def require(self, layer: int) -> None:
        if layer not in self.layers:
            raise InputError(
                f"diagnosis.layers: layer {layer} does not exist: the model of {self.folder} has "
                f"layers 1 to {len(self.layers)}"
            )

    def read(self, tap: str, layer: int | None = None) -> Array:
        """Read a tap, or one layer of it. The file is mapped anew, so no other stays in memory."""
        states = self._open(tap)
        if layer is not None:
            self.require(layer)
            states = states[layer - 1]
        states = np.array(states, dtype=np.float32)
        if not np.isfinite(states).all():
            raise InputError(f"{self._file(tap)}: holds NaN or infinity; float16 can overflow")
        return states

    def _file(self, tap: str) -> Path:
        return self.folder / f"{tap}.npy"

    def _open(self, tap: str) -> Array:
        try:
            states = np.lib.format.open_memmap(self._file(tap), mode="r")
        except (OSError, ValueError) as error:
            raise InputError(f"{self._file(tap)}: is not a whole NumPy array ({error})") from error
        known = {"clips": len(self.clips), "questions": len(self.questions)}
        wanted = [known.get(axis, axis) for axis in _AXES[tap]]
        sizes = zip(wanted, states.shape, strict=False)
        fits = states.ndim == len(wanted) and all(isinstance(x, str) or x == y for x, y in sizes)
        if not (fits and states.size and states.dtype.kind == "f"):
            raise InputError(
                f"{self._file(tap)}: holds {states.dtype} of shape {states.shape}; "
                f"it must hold floats of shape ({', '.join(map(str, wanted))})"
            )
        return states

    def _read_index(self, model: str) -> _Index:
        file = self.folder / INDEX
        try:
            index = _Index.model_validate_json(file.read_text(encoding="utf-8-sig"))
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise InputError(f"{file}: {field} {first['msg']}") from error
        except (OSError, ValueError) as error:
            raise InputError(f"{file}: cannot be read ({error})") from error
        if index.model != model:
            raise InputError(f"{file}: is from another model: {index.model!r}, not {model!r}")
        if index.questions != list(map(question_id, self.examples)):
            raise InputError(
                f"{file}: its questions are not the {len(self.examples)} of the diagnosis, in "
                "order; were they exported with other settings?"
            )
        if len(index.replies) != len(index.questions):
            raise InputError(f"{file}: has {len(index.replies)} replies, not one for each question")
        return index


def batch_axis(tap: str) -> int:
    """Return the axis of a tap's clips or questions."""
    return int(_AXES[tap][0] == "layers")


def write_store(
    folder: Path,
    model: str,
    examples: Sequence[Example],
    records: Sequence[Record],
    parts: Sequence[Path],
) -> None:
    """Join `parts`, the .npz files of consecutive batches, with one of them in memory at a time."""
    rows = {"clips": len({example.clip for example in examples}), "questions": len(examples)}
    ids = list(map(question_id, examples))
    replies = [record.reply for record in records]
    cut = [at for at, record in enumerate(records) if record.ended == CUT]
    with atomic(folder) as scratch:
        index = _Index(format="states/1", model=model, questions=ids, replies=replies, cut=cut)
        write_text(scratch / INDEX, index.model_dump_json())
        for tap, axes in _AXES.items():
            axis = batch_axis(tap)
            _join(scratch / f"{tap}.npy", parts, axis, rows[axes[axis]])


def _join(file: Path, parts: Sequence[Path], axis: int, rows: int) -> None:
    done = 0
    for part in parts:
        with np.load(part) as arrays:
            states = arrays[file.stem]
        shape = (*states.shape[:axis], rows, *states.shape[axis + 1 :])
        joined = np.lib.format.open_memmap(file, "r+" if done else "w+", states.dtype, shape)
        joined.swapaxes(0, axis)[done : done + states.shape[axis]] = states.swapaxes(0, axis)
        done += states.shape[axis]
