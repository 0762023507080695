"""Reading tracks from a file, or from the folder or zip archive that a tool exported."""

import zlib
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from motionlens.core.errors import InputError
from motionlens.datasets.annotations import MAX_BYTES
from motionlens.datasets.clip_lists.track_files.coco import read_coco
from motionlens.datasets.clip_lists.track_files.contents import Tracked
from motionlens.datasets.clip_lists.track_files.cvat import read_cvat
from motionlens.datasets.clip_lists.track_files.mot import LABELS, SEQUENCE_INFO, read_mot

_READERS = {".xml": read_cvat, ".json": read_coco}
_READERS |= dict.fromkeys([".txt", ".csv", ".tsv"], read_mot)
# Where an export keeps its tracks, in the order in which they are looked for.
_LAYOUTS = ("annotations.xml", "gt/gt.txt", "gt.txt", "*/gt/gt.txt", "*/annotations.xml")
_UNPACKED = ("annotations.xml", "gt.txt", LABELS, SEQUENCE_INFO)


def read_tracks(path: Path) -> list[Tracked]:
    """Read the tracks of each video that has any."""
    if path.is_dir():
        return _read_export(path)
    if not path.is_file():
        raise InputError(f"{path}: is missing")
    if path.suffix.lower() == ".zip":
        return _read_archive(path)
    if path.suffix.lower() not in _READERS:
        endings = ".txt or .csv for MOT, .xml or .zip for CVAT, or .json for COCO"
        raise InputError(f"{path}: must end in {endings}")
    found = [each for each in _READERS[path.suffix.lower()](path) if each.tracks]
    if not found:
        raise InputError(f"{path}: has no track of boxes; export it in a format for video")
    return found


def _read_export(folder: Path) -> list[Tracked]:
    for layout in _LAYOUTS:
        by_target: dict[Path, Path] = {}  # a link to a sequence is that sequence
        for file in sorted(folder.glob(layout)):
            by_target.setdefault(file.resolve(), file)
        files = list(by_target.values())
        if len(files) == 1:
            return read_tracks(files[0])
        if files:  # a folder for each sequence
            return [
                replace(tracked, video=file.relative_to(folder).parts[0])
                for file in files
                for tracked in read_tracks(file)
            ]
    raise InputError(
        f"{folder}: holds neither CVAT's annotations.xml nor MOT's gt/gt.txt; "
        "give the file of tracks itself, or export them as CVAT for video"
    )


def _read_archive(file: Path) -> list[Tracked]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "export")  # so that nothing beside it is taken for a part of it
        folder.mkdir()
        try:
            with ZipFile(file) as archive:
                wanted = [
                    x for x in archive.infolist() if PurePosixPath(x.filename).name in _UNPACKED
                ]
                if sum(member.file_size for member in wanted) > MAX_BYTES:
                    raise InputError(f"{file}: its tracks are over {MAX_BYTES >> 20} MiB")
                archive.extractall(folder, wanted)
        except (BadZipFile, EOFError, OSError, RuntimeError, zlib.error) as error:
            raise InputError(f"{file}: cannot be read as a zip archive ({error})") from error
        try:
            return _read_export(folder)
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(file))) from None
