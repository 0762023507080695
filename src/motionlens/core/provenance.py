"""Recording where a result came from: a stage's own run, and a report's ancestors too."""

import os
import platform
import resource
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from motionlens.core.cores import job_cores
from motionlens.core.files import digest, read_json, remove_half_written, write_json
from motionlens.core.paths import PROVENANCE
from motionlens.core.version import VERSION

FORMAT = "provenance/1"
# A container has no git and cannot see its own image, so the workflow tells it.
COMMIT_VARIABLE, IMAGE_VARIABLE = "MOTIONLENS_COMMIT", "MOTIONLENS_IMAGE"

_PACKAGES = ("torch", "transformers", "peft", "numpy", "pillow")


def commit() -> str | None:
    """Return the checkout's commit, with `-dirty` if it has edits; None for a wheel."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists() or not shutil.which("git"):
        return os.environ.get(COMMIT_VARIABLE) or None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None


def peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else KiB
    return round(peak / (2**20 if sys.platform == "darwin" else 2**10))


class Job:
    """The record of one run of a stage. Make it as the job starts: the checkout may change."""

    def __init__(self, stage: BaseModel) -> None:
        self._stage, self._commit, self._started = stage, commit(), time.monotonic()

    def describe(self, **details: Any) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "settings": self._stage.model_dump(mode="json"),
            "commit": self._commit,
            "image": os.environ.get(IMAGE_VARIABLE),
            "slurm_job": os.environ.get("SLURM_JOB_ID"),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(time.monotonic() - self._started),
            "peak_memory_mb": peak_memory_mb(),
            "threads": job_cores(),
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": {"python": platform.python_version(), "motionlens": VERSION}
            | {name: version(name) for name in _PACKAGES},
            **details,
        }

    def record(self, output: Path, **details: Any) -> None:
        write_json(output.with_name(PROVENANCE), self.describe(sha256=digest(output), **details))
        remove_half_written(output.parent)


def notes_of(product: Path) -> list[str]:
    """Return the notes that a product's stage left for the tables."""
    provenance = product.with_name(PROVENANCE)
    return list(read_json(provenance).get("notes", [])) if provenance.exists() else []
