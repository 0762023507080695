"""Listing the files in a user's folder."""

import glob
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".3gp", ".ogv", ".gif"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
)
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


def find_files(folder: Path) -> list[Path]:
    """List files at any depth. Unlike Path.rglob, follow links and skip hidden files (`._x`)."""
    names = glob.iglob("**/*", root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(file for name in names if not (file := folder / name).is_dir())


def find_photos(folder: Path) -> list[Path]:
    return [file for file in find_files(folder) if file.suffix.lower() in PHOTO_SUFFIXES]
