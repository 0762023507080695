"""Where a result came from. Each stage records its own run; a report gathers its ancestors'."""

import os
import platform
import resource
import subprocess
import sys
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from motionlens.core.files import digest, read_json, write_json
from motionlens.core.stages import SETTINGS, Stage, read_stage

FORMAT = "provenance/1"
FILE = "provenance.json"

_PACKAGES = ("motionlens", "torch", "transformers", "peft", "numpy", "pillow")


def commit() -> str | None:
    """The checkout's commit, with `-dirty` if it has edits; None for an installed wheel."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return (
            subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
        )
    except FileNotFoundError:
        return None


class Run:
    """One job. Make it when the job starts: the checkout may change while it runs."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._commit, self._started = stage, commit(), time.monotonic()

    def describe(self, **facts: Any) -> dict[str, Any]:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else KiB
        return {
            "format": FORMAT,
            "settings": self._stage.model_dump(mode="json"),
            "commit": self._commit,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(time.monotonic() - self._started),
            "peak_memory_mb": round(peak / (2**20 if sys.platform == "darwin" else 2**10)),
            "threads": int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1),
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _PACKAGES},
            **facts,
        }

    def record(self, output: Path, **facts: Any) -> None:
        write_json(output.with_name(FILE), self.describe(sha256=digest(output), **facts))

    def record_with_ancestors(self, file: Path) -> None:
        write_json(file, self.describe(stages=dict(sorted(_ancestors(self._stage).items()))))


def _ancestors(stage: Stage) -> dict[str, Any]:
    found, waiting = {}, stage.parents
    while waiting:
        if (folder := waiting.pop().parent).as_posix() not in found:
            found[folder.as_posix()] = read_json(folder / FILE)
            waiting += read_stage(folder / SETTINGS).parents
    return found
