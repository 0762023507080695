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
    folder: UserPath | None = None
    """A folder of JPEG, PNG, WebP, BMP or TIFF files, at any depth. Hidden files are skipped, and
    files of other types are counted in the log. With `null`, [`synbench.pictures` chooses the
    source](docs/data.md#photos-and-cut-outs).
    """
    limit: PositiveInt = 1000
    """How many photos are drawn from the source."""

    @model_validator(mode="after")
    def _has_photos(self) -> Self:
        if self.folder:
            _require_photos("folder", self.folder)
        return self


class Cutouts(Section):
    annotations: UserPath | None = None
    """A file of instance masks in COCO's format, of up to 1 GiB. With `null`, `synbench.pictures`
    chooses the source.
    """
    images: UserPath | None = None
    """The folder of the photos that `annotations` describes."""
    categories: tuple[str, ...] = ()
    """The names of the categories to take from `annotations`. An empty list takes all."""
    limit: PositiveInt = 1000
    """How many cut-outs are drawn from the source."""
    most_categories: PositiveInt | None = omit_default(None)
    """Unless `categories` names them, keeps only the first so many categories that are drawn
    (appendix D.3.4). With `null`, all are kept.
    """

    @model_validator(mode="after")
    def _files_exist(self) -> Self:
        if self.annotations or self.images or self.categories:
            if not (self.annotations and self.annotations.is_file()):
                refuse("annotations", cause=f"must be a COCO-format file, not {self.annotations}")
            if not self.images:
                refuse("images", cause=f"must be the folder of the photos of {self.annotations}")
            _require_photos("images", self.images)
        return self
