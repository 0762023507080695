"""The label of a folder that `motionlens repair` wrote. Needs no torch."""

from pathlib import Path
from typing import Literal

from motionlens.core.checkpoints import require_weights
from motionlens.core.errors import InputError
from motionlens.core.files import read_json
from motionlens.core.section import Section, omit_default
from motionlens.datasets.annotations import read_document
from motionlens.datasets.clip_lists.spans import Span
from motionlens.settings.models import Model

LABEL = "motionlens.json"

REPAIR_PROVENANCE = "repair.provenance.json"


class Label(Section):
    format: Literal["checkpoint/1"] = "checkpoint/1"
    base: Model | None  # None if the folder has whole weights
    frames: int
    run: str  # the folder of its report's stage
    converted: Path | None = omit_default(None)  # the base's weights, if not as they were fetched
    weights: dict[str, str] | None = omit_default(None)  # the digests of a local base's files
    trained_on: tuple[Span, ...] = omit_default(())  # the user's footage that it has seen


def read_label(folder: Path) -> Label:
    """Read a repaired model's label, and refuse it if its base has changed since."""
    label = read_document(folder / LABEL, Label)
    if label.base and (base := Path(label.base.checkpoint or "")).is_absolute():
        if not base.is_dir():
            raise InputError(f"{folder}: was trained on {base}, which is missing")
        require_weights(base, label.weights or _weights_in_provenance(folder), folder)
    return label


def _weights_in_provenance(folder: Path) -> dict[str, str]:
    """Read the base's digests from the provenance, since the first release's labels lack them."""
    if not (folder / REPAIR_PROVENANCE).is_file():
        raise InputError(f"{folder}: lacks {REPAIR_PROVENANCE}, which says what it was trained on")
    stages = read_json(folder / REPAIR_PROVENANCE)["stages"]
    return next(x["weights"] for x in stages.values() if x["settings"]["kind"] == "model")
