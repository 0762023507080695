"""The names of the examples that ask something else about another column's clips."""

WORDINGS = "Wordings"  # P-Syn, in wordings that no mix has
LOOKS = "looks"  # P-Syn's colours and shapes

REAL_FOOTAGE = ("Walkers", "Everyday")  # ours, and small enough for a laptop

_DESCRIPTIONS = "-descriptions"


def descriptions_of(column: str) -> str:
    return column + _DESCRIPTIONS


def is_description(name: str) -> bool:
    return name.endswith(_DESCRIPTIONS)


def source_of(name: str) -> str:
    """The column whose clips these examples ask about. Most are their own."""
    return "P-Syn" if name in (WORDINGS, LOOKS) else name.removesuffix(_DESCRIPTIONS)
