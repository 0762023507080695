"""The settings that name a user's photos and masks."""

from pathlib import Path
from typing import Self

from pydantic import PositiveInt, model_validator

from motionlens.core.folders import PHOTO_SUFFIXES, UserPath, find_photos
from motionlens.core.section import Section, omit_default, refuse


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
    most_categories: PositiveInt | None = omit_default(None)  # the first so many that are drawn

    @model_validator(mode="after")
    def _files_exist(self) -> Self:
        if self.annotations or self.images or self.categories:
            if not (self.annotations and self.annotations.is_file()):
                refuse("annotations", cause=f"must be a COCO-format file, not {self.annotations}")
            if not self.images:
                refuse("images", cause=f"must be the folder of the photos of {self.annotations}")
            _require_photos("images", self.images)
        return self
