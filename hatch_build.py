"""A build hook that stamps the commit into a wheel or an sdist, for the provenance of results."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StampCommit(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root, self._folder = Path(self.root), tempfile.TemporaryDirectory()
        # An editable install asks git at each run, and an unpacked sdist has its stamp already.
        if version == "editable" or not (root / ".git").exists():
            return
        commit_of = runpy.run_path(str(root / "src/motionlens/core/origin.py"))["commit_of"]
        if commit := commit_of(root):
            stamp = Path(self._folder.name, "COMMIT")
            stamp.write_text(f"{commit}\n")
            package = "motionlens" if self.target_name == "wheel" else "src/motionlens"
            build_data["force_include"][str(stamp)] = f"{package}/COMMIT"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
