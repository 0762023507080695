"""An evaluation's verdict, in one line."""

import pandas as pd

from motionlens.studies.user_model.verdict import bar_above

BOTH_WAYS, ALL_CHECKS = "Both ways", "Passes all three"

# The main measure of each sort of table. Any other table is judged by its first.
_JUDGED = ("SynBench Avg.", BOTH_WAYS, ALL_CHECKS)
_ALPHA = 0.05
_ONE_ANSWER = " One answer fits every question, so list clips that have other answers too."


def headline(cells: pd.DataFrame) -> str:
    """Judge a table's main measure: one model against chance, or the last against its parent."""
    columns = list(cells["column"])
    main = cells[cells["column"] == next(x for x in (*_JUDGED, *columns) if x in columns)]
    return _finding(main) + _ONE_ANSWER * bool(main.iloc[-1].chance >= 100)


def _finding(main: pd.DataFrame) -> str:
    cell = main.iloc[-1]
    on = f"{cell['column']}: {cell.accuracy:.0f}%"
    if pd.notna(cell.p_value):
        against = f"{on} against {cell.accuracy - cell.gain:.0f}%, p = {cell.p_value:.2g}"
        if cell.p_value >= _ALPHA:
            return f"{cell.method} and {cell.parent} do not differ clearly ({against})."
        if (main["low"] <= main["chance"]).all():  # a favourite answer may be all that is ahead
            neither = f"Neither {cell.method} nor {cell.parent}"
            return f"{neither} is clearly better than chance, though they differ ({against})."
        rank = "better" if cell.gain > 0 else "worse"
        return f"{cell.method} is {rank} than {cell.parent} ({against})."
    if cell["column"] == ALL_CHECKS:
        how_often = "mostly" if cell.accuracy >= bar_above(cell.chance) else "not reliably"
        return f"{cell.method} is {how_often} consistent ({on})."
    if cell.low <= cell.chance:
        finding = "is not clearly better than chance"
    elif cell.accuracy < bar_above(cell.chance):
        finding = "is better than chance, but unreliable"
    else:
        finding = "is mostly right"
    return f"{cell.method} {finding} ({on}, where chance is {cell.chance:.0f}%)."
