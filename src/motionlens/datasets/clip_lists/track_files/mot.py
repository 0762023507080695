"""MOTChallenge's text, with the `seqinfo.ini` and `labels.txt` that may lie beside it."""

import configparser
import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from operator import not_
from pathlib import Path
from typing import Annotated

from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveInt, TypeAdapter

from motionlens.core.errors import InputError
from motionlens.datasets.annotations import Annotation, read_any_text, typed
from motionlens.datasets.clip_lists.track_files.contents import Sighting, Track, Tracked, corners
from motionlens.datasets.clip_lists.track_files.number_cells import decimal_marks, plain_number

SEQUENCE_INFO, LABELS = "seqinfo.ini", "labels.txt"

_TITLE_LINES = 5
_NEEDED = 6  # of the columns, which a header may have in any order
_COLUMNS = (
    r"frame\w*",
    r"(?!frame|class|cat|video|image|det)\w*id",
    r"\w*(left|x|x1|x_?min)",
    r"\w*(top|y|y1|y_?min)",
    r"\w*(w|width)",
    r"(?!.*width)\w*(h|height)",
    r"\w*(conf|score|not_ignored)\w*",
    r"(class|cls|category)(_id)?",
    r"vis\w*",
)
_DEFAULTS = "1", "", "-1"  # of the others
_NO_CORNER = re.compile(r"cent|mid|max|^c_?[xy]$")
_LONGEST_LINE = 1000  # characters
_NO_ID = -1
_CONFIDENCE, _CLASS, _VISIBILITY = 6, 7, 8  # columns, from 0
_SPLIT_NUMBER = re.compile(r"(?:^|\|)([1-8])\|(\d{3})(?:[.|]|$)")  # in cells joined by |


class _Row(Annotation):
    frame: NonNegativeInt
    id: Annotated[int, Field(ge=_NO_ID)]
    left: FiniteFloat
    top: FiniteFloat
    width: FiniteFloat
    height: FiniteFloat
    confidence: FiniteFloat = 1  # in ground truth, 0 marks a box to ignore


class _Sequence(Annotation):
    imdir: str = "img1"
    framerate: Annotated[FiniteFloat, Field(gt=0)] | None = None
    seqlength: PositiveInt | None = None
    imwidth: PositiveInt | None = None
    imheight: PositiveInt | None = None


def read_mot(file: Path) -> list[Tracked]:
    lines, adapter = _numbers(file), TypeAdapter(_Row)
    rows = {
        number: typed(
            adapter,
            {name: cell for name, cell in zip(_Row.model_fields, cells, strict=False) if cell},
            f"{file}: line {number}",
        )
        for number, cells in lines.items()
    }
    if rows and all(row.id == _NO_ID for row in rows.values()):
        raise InputError(f"{file}: has detections and no tracks, since every id is -1")
    first_number = 0 if any(row.frame == 0 for row in rows.values()) else 1
    visibilities, names = _visibilities(lines), _class_names(file)
    tracks: dict[object, Track] = {}
    for number, row in rows.items():
        box = corners(row.left, row.top, row.width, row.height)
        name = names.get("".join(lines[number][_CLASS : _CLASS + 1]), "")
        # Boxes without an id are one thing only where they are the same, which then stands still.
        track = tracks.setdefault(box if row.id == _NO_ID else row.id, Track(name, {}))
        sighting = Sighting(box, visibilities.get(number, 1), is_ignored=not row.confidence)
        track.add(row.frame - first_number, sighting, f"{file}: line {number}")
    tracked = Tracked(list(tracks.values()), first_number=first_number)
    folder = file.absolute().parent
    is_nested = folder.name.lower() in ("gt", "det") and not (folder / SEQUENCE_INFO).is_file()
    return [with_sequence_info(tracked, folder.parent if is_nested else folder)]


def with_sequence_info(tracked: Tracked, folder: Path) -> Tracked:
    """Add the size, rate and length that a sequence's folder states, if it does."""
    info = _sequence_info(folder)
    size = (info.imwidth, info.imheight) if info.imwidth and info.imheight else None
    return replace(tracked, size=size, fps=info.framerate, length=info.seqlength)


def sequence_frames(folder: Path) -> Path:
    """Return the folder in which a sequence keeps its frames, whether or not it exists."""
    return folder / _sequence_info(folder).imdir


def _sequence_info(folder: Path) -> _Sequence:
    if not (file := folder / SEQUENCE_INFO).is_file():
        return _Sequence()
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string("\n".join(map(str.strip, read_any_text(file).splitlines())))
    except configparser.Error as error:
        raise InputError(f"{file}: is not an INI file ({str(error).splitlines()[0]})") from error
    stated = {
        key: value.strip("\"'") for part in parser.values() for key, value in part.items() if value
    }
    if ("imwidth" in stated) != ("imheight" in stated):
        raise InputError(f"{file}: must have both imWidth and imHeight, or neither")
    return typed(TypeAdapter(_Sequence), stated, str(file))


def _class_names(file: Path) -> dict[str, str]:
    """Read the names that CVAT writes beside its `gt.txt`, by their number from 1."""
    if file.name != "gt.txt" or not (labels := file.with_name(LABELS)).is_file():
        return {}
    names = filter(None, map(str.strip, read_any_text(labels).splitlines()))
    return {str(number): name for number, name in enumerate(names, start=1)}


def _visibilities(lines: dict[int, list[str]]) -> dict[int, float]:
    """Read the ninth column, unless the file has something else there.

    Trackers write -1 or a detection's index, MOT15 a coordinate, and VisDrone a truncation. The
    last two have a tenth column.
    """
    long = {number: cells for number, cells in lines.items() if len(cells) > _VISIBILITY}
    try:
        values = {number: float(cells[_VISIBILITY]) for number, cells in long.items()}
        has_tenth = any(float(x) != -1 for cells in long.values() for x in cells[_VISIBILITY + 1 :])
        has_scores = any(float(cells[_CONFIDENCE]) % 1 for cells in long.values())
    except ValueError:  # words of the user's own
        return {}
    is_index = has_scores and not any(value % 1 for value in values.values())
    if has_tenth or is_index or any(value > 1 for value in values.values()):
        return {}
    return {number: value for number, value in values.items() if value >= 0}


def _numbers(file: Path) -> dict[int, list[str]]:
    """Return each row's cells by its line number, with numbers spelled as Python spells them."""
    lines = dict(_rows(file))
    marks = decimal_marks(cell for cells in lines.values() for cell in cells if not cell.isdigit())
    fewest = min(map(len, lines.values()), default=0)
    for number, cells in lines.items():
        where = f"{file}: line {number}"
        split = _SPLIT_NUMBER.search("|".join(cells[2:_CLASS]))
        is_longer = len(cells) > fewest >= _CONFIDENCE
        if split and (is_longer or split[2].startswith("0")):
            raise InputError(
                f"{where}: a comma seems to split the number {split[1]},{split[2]} in two; "
                "write the numbers without separators of thousands"
            )
        lines[number] = [plain_number(cell, marks, where) for cell in cells]
    return lines


def _rows(file: Path) -> Iterator[tuple[int, list[str]]]:
    has_begun, order = False, None
    for number, line in enumerate(read_any_text(file).split("\n"), start=1):
        where = f"{file}: line {number}"
        if len(line) > _LONGEST_LINE:
            raise InputError(f"{where}: has over {_LONGEST_LINE} characters")
        if not (cells := _cells(line)):
            continue
        if not (has_begun or _is_row(cells)) and "frame" in line.lower() and len(cells) >= _NEEDED:
            has_begun, order = True, _order(cells, where)
        elif has_begun or number > _TITLE_LINES or _is_row(cells):
            has_begun = True
            yield number, _in_order(cells, order) if order else list(dropwhile(not_, cells))


def _is_row(cells: list[str]) -> bool:
    return "".join(cells)[:1].isdigit()


def _order(header: list[str], where: str) -> list[int | None]:
    """Find where a header has each of MOT's columns."""
    names = ["_".join(re.findall(r"\w+", cell.lower())) for cell in header]
    usable = [(at, name) for at, name in enumerate(names) if not _NO_CORNER.search(name)]
    order = [next((at for at, x in usable if re.fullmatch(each, x)), None) for each in _COLUMNS]
    if None in order[:_NEEDED]:
        raise InputError(f"{where}: MOT's columns are frame, id, left, top, width and height")
    return order


def _in_order(cells: list[str], order: list[int | None]) -> list[str]:
    found = ["" if at is None or at >= len(cells) else cells[at] for at in order]
    return found[:_NEEDED] + [x or y for x, y in zip(found[_NEEDED:], _DEFAULTS, strict=True)]


def _cells(line: str) -> list[str]:
    """Split a line at whichever of the delimiters gives a row's worth of cells."""
    line = line.strip(" \r")
    for delimiter in ";\t, ":
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        # In a row that spaces part, commas are decimal ones.
        if len(cells) > 4 and not (delimiter == "," and re.match(r"\d+ +-?\d+ ", line)):
            break
    else:
        cells = re.split(r"[,;\s]+", line)
    cells = [cell.strip(' "\xa0\t') for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
