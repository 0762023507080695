"""Which model a server has had. Each change begins a generation, whose replies are kept apart."""

from pathlib import Path

from motionlens.core.files import digest_text
from motionlens.core.paths import ROOT
from motionlens.settings.models import Served


def generation_of(served: Served) -> int:
    """Return a server's latest generation, counted from 0."""
    folders = folder_of(served, 0).parent.glob("[0-9]*")
    return max((int(x.name) for x in folders if x.name.isdigit()), default=0)


def folder_of(served: Served, generation: int) -> Path:
    """Return the folder of a generation's replies, and of the probes by which it is known."""
    return ROOT / "servers" / digest_text(f"{served.url} {served.model}")[:10] / str(generation)
