"""The colours, style and file formats that all figures share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from motionlens.core.files import atomic

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#999999", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
_OF_METHODS = {
    "": COLOURS[0],  # an untuned model
    "MoDirect-Inst": COLOURS[1],
    "DeltaDirect": COLOURS[2],
    "Flow injection": COLOURS[3],
    "Flow injection, all kinds": "#005A41",
    "Optical flow alone": COLOURS[4],
    "flow told in words": COLOURS[5],
}
_OTHERS = ("#4D4D4D", COLOURS[6], "#F0E442", "#8C613C")

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's name for a model is a dollar
    "pdf.fonttype": 42,
}


@contextmanager
def figure(stem: Path, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of this size in inches, then save it as PDF and PNG."""
    with mpl.rc_context(_STYLE):
        canvas = Figure((width, height), layout="constrained")
        yield canvas
        for suffix, metadata in (".pdf", {"CreationDate": None}), (".png", {}):
            with atomic(stem.with_suffix(suffix)) as scratch:
                canvas.savefig(scratch, dpi=170, metadata=metadata)


def method_colours(labels: Iterable[str]) -> list[str]:
    """Colour some methods, so that each of the usual ones has the same colour in every figure."""
    tunings = [x.rpartition(" w/ ")[2] if " w/ " in x or x in _OF_METHODS else "" for x in labels]
    known = [_OF_METHODS.get(x) if tunings.index(x) == at else None for at, x in enumerate(tunings)]
    spare = cycle([x for x in (*_OTHERS, *COLOURS) if x not in known])
    return [colour or next(spare) for colour in known]
