"""Numbers as a spreadsheet saves them, with a decimal comma or with grouped thousands."""

import re
from collections.abc import Iterable

from motionlens.core.errors import InputError

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # such as 1,012
_LAST_MARK = re.compile(r"([.,])\d*(?:[eE][-+]?\d+)?$")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:[.,'\u2019\s]\d{3})+")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks of those cells that can be read in one way only."""
    return {
        mark[1]
        for cell in cells
        if (mark := _LAST_MARK.search(cell))
        and cell.count(mark[1]) == 1
        and not _EITHER.fullmatch(cell)
    }


def plain_number(cell: str, marks: set[str], where: str) -> str:
    """Spell a number as Python does. `marks` are the decimal marks of the rest of its file."""
    if cell.isdigit():
        return cell
    if _EITHER.fullmatch(cell):
        mark, whole = cell[-4], cell[:-4] + cell[-3:]
        if marks == {mark} or (mark == "." and marks != {","}):
            return cell.replace(",", ".")
        if len(marks) == 1:
            return whole
        raise InputError(f"{where}: {cell} is ambiguous; write {whole} or {cell.replace(',', '.')}")
    last = _LAST_MARK.search(cell)
    split = last.start() if last and cell.count(last[1]) == 1 else len(cell)
    whole, fraction = cell[:split], cell[split:].replace(",", ".")
    return (re.sub(r"[^-\d]", "", whole) if _GROUPED.fullmatch(whole) else whole) + fraction
