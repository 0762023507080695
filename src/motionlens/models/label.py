"""The label of a folder that `motionlens repair` wrote. Needs no torch."""

from pathlib import Path
from typing import Literal

from motionlens.core.checkpoints import require_weights
from motionlens.core.errors import InputError
from motionlens.core.files import read_json
from motionlens.core.model_settings import Model
from motionlens.core.section import Section, later
from motionlens.core.stages.data import ReadClips, Span
from motionlens.datasets.annotations import read_document

LABEL = "motionlens.json"

_PROVENANCE = "repair.provenance.json"


class Label(Section):
    format: Literal["checkpoint/1"] = "checkpoint/1"
    base: Model | None  # None if the folder has whole weights
    frames: int
    run: str  # the folder of its report's stage
    converted: Path | None = later(None)  # the base's weights, if they are not as it was fetched
    weights: dict[str, str] | None = later(None)  # the digests of a local base's files
    trained_on: tuple[Span, ...] = later(())  # the user's footage that it has seen


def read_label(folder: Path) -> Label:
    """Read a repaired model's label, and refuse it if its base has changed since."""
    label = read_document(folder / LABEL, Label)
    if label.base and (base := Path(label.base.checkpoint or "")).is_absolute():
        if not base.is_dir():
            raise InputError(f"{folder}: was trained on {base}, which is missing")
        require_weights(base, label.weights or _weights_in_provenance(folder), folder)
    return label


def clips_stage_of(folder: Path) -> ReadClips | None:
    """Return the stage that listed a repair's training clips, if it had any."""
    stages = read_json(folder / _PROVENANCE)["stages"] if (folder / _PROVENANCE).exists() else {}
    found = (x["settings"] for name, x in stages.items() if Path(name).match("clips/training-*"))
    return next(map(ReadClips.model_validate, found), None)


def _weights_in_provenance(folder: Path) -> dict[str, str]:
    """The first release's labels lack what the provenance beside them says."""
    if not (folder / _PROVENANCE).is_file():
        raise InputError(f"{folder}: lacks {_PROVENANCE}, which says what it was trained on")
    stages = read_json(folder / _PROVENANCE)["stages"]
    return next(x["weights"] for x in stages.values() if x["settings"]["kind"] == "model")
