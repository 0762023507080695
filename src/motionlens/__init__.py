"""Diagnose and repair directional motion blindness in Video-LLMs.

The names here are the public interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from motionlens.core.errors import InputError

if TYPE_CHECKING:
    from motionlens.core.choices import parse_choice
    from motionlens.models.repaired import load
    from motionlens.motion.descriptors import describe_motion
    from motionlens.training.rewards import score_trace
    from motionlens.video.reading import read_clip

__all__ = ["InputError", "describe_motion", "load", "parse_choice", "read_clip", "score_trace"]

_HOMES = {
    "describe_motion": "motion.descriptors",
    "load": "models.repaired",
    "parse_choice": "core.choices",
    "read_clip": "video.reading",
    "score_trace": "training.rewards",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `motionlens --help` waits for none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
