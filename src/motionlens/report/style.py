"""The colours, style and file formats that all figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from motionlens.core.files import atomic

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#999999", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")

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
