"""The names of the tables' columns, and of other examples on the same clips."""

from motionlens.core.modirect import DOMAINS
from motionlens.settings.catalogue import BENCHMARKS, REAL_BENCH, RELEASED

WORDINGS = "Wordings"  # P-Syn, in wordings that no mix has
LOOKS = "looks"  # P-Syn's colours and shapes

REAL_FOOTAGE = ("Walkers", "Everyday")  # ours, and small enough for a laptop

ORDER_CONTROLS = "order_controls"  # P-Syn as one frame, and as shuffled frames
DIRECTION_COLUMNS = (*DOMAINS, *REAL_BENCH, *REAL_FOOTAGE)
COLUMNS = (*DOMAINS, *(name for name in BENCHMARKS if name not in RELEASED), WORDINGS)

_DESCRIPTIONS = "-descriptions"


def descriptions_of(column: str) -> str:
    return column + _DESCRIPTIONS


def is_description(name: str) -> bool:
    return name.endswith(_DESCRIPTIONS)


def source_of(name: str) -> str:
    """Return the column whose clips these examples ask about, which is usually `name` itself."""
    return "P-Syn" if name in (WORDINGS, LOOKS) else name.removesuffix(_DESCRIPTIONS)
