"""The settings that name a user's photos and masks."""

import glob
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, PositiveInt, model_validator

from motionlens.core.section import Section, refuse

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff")

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


def find_files(folder: Path) -> list[Path]:
    """Unlike Path.rglob, this follows links and passes over hidden files, such as `._x.jpg`."""
    names = glob.iglob("**/*", root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(file for name in names if not (file := folder / name).is_dir())


def find_photos(folder: Path) -> list[Path]:
    return [file for file in find_files(folder) if file.suffix.lower() in PHOTO_SUFFIXES]


def _require_photos(key: str, folder: Path) -> None:
    if not find_photos(folder):
        state = "holds no photo" if folder.is_dir() else "is not a folder"
        refuse(key, cause=f"{folder} {state}; accepted: {', '.join(PHOTO_SUFFIXES)}")


class Photos(Section):
    folder: UserPath | None = None  # None takes the photos that come with the packages
    limit: PositiveInt = 1000

    @model_validator(mode="after")
    def _has_photos(self) -> Self:
        if self.folder:
            _require_photos("folder", self.folder)
        return self


class Cutouts(Section):
    annotations: UserPath | None = None  # None takes the masks that come with the packages
    images: UserPath | None = None
    categories: tuple[str, ...] = ()  # empty takes all
    limit: PositiveInt = 1000

    @model_validator(mode="after")
    def _files_exist(self) -> Self:
        if self.annotations or self.images or self.categories:
            if not (self.annotations and self.annotations.is_file()):
                refuse("annotations", cause=f"must be a COCO-format file, not {self.annotations}")
            if not self.images:
                refuse("images", cause=f"must be the folder of the photos of {self.annotations}")
            _require_photos("images", self.images)
        return self
