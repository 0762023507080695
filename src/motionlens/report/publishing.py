"""Copying a table or figure to its target in results/, without losing a whole one to a part."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from motionlens.core.files import atomic, read_json
from motionlens.core.paths import PROVENANCE, ROOT

SELECTED = ROOT.parent / "selected"  # what `rows` and `columns` last selected
WHOLE = ROOT.parent / "whole"  # what a selection under other settings last took the place of


def publish(files: Sequence[Path], target: Path, whole: Path) -> list[str]:
    """Copy a report's files to results/, and return what the user should be told.

    `target` is where the first file goes. `whole` is the folder that the report has if nothing is
    selected. A selection leaves that version in place. It takes the place of any other, whose
    numbers are of other settings.
    """
    name, _, first = files[0].name.partition(".")
    built, suffixes = files[0].with_name(name), [x.name.partition(".")[2] for x in files]
    stem = target.with_name(target.name.partition(".")[0])
    if built.parent == whole:
        _copy(built, stem, suffixes)
        return []

    selected, kept = (folder / stem.relative_to(ROOT.parent) for folder in (SELECTED, WHOLE))
    published = _settings_of(stem)
    present = [suffix for suffix in suffixes if _file(stem, suffix).exists()]
    notes = []
    if published and published == _settings_of(whole / name) and present == suffixes:
        for suffix in suffixes:
            _file(stem, suffix).touch()  # Snakemake refuses outputs that are older than inputs
        notes.append(f"{target} stays whole. What you selected is {_file(selected, first)}")
    else:
        if target.exists() and (not published or published != _settings_of(selected)):
            _copy(stem, kept, present)
            now = "now holds only what you selected"
            notes.append(f"{target} {now}. What it held is kept as {_file(kept, first)}")
        _copy(built, stem, suffixes)
    _copy(built, selected, suffixes)
    return notes


def _file(stem: Path, suffix: str) -> Path:
    return stem.with_name(f"{stem.name}.{suffix}")


def _settings_of(stem: Path) -> Any:
    """Return the settings that a report's files were built with, or None if nothing says so."""
    try:
        return read_json(_file(stem, PROVENANCE))["settings"]
    except (FileNotFoundError, ValueError, KeyError):
        return None


def _copy(source: Path, target: Path, suffixes: Sequence[str]) -> None:
    for suffix in suffixes:
        with atomic(_file(target, suffix)) as scratch:
            shutil.copyfile(_file(source, suffix), scratch)
