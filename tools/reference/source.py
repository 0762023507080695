"""Reading descriptions from the source, which holds docstrings that Python drops at run time."""

from functools import cache
from pathlib import Path

import griffe

ROOT = Path(__file__).parents[2]
PACKAGE = "motionlens"


class UndescribedError(Exception):
    """Something that the reference lists has no description in the code."""


def required(description: str | None, subject: str, remedy: str) -> str:
    """Return the description of `subject`, or raise an error that says how to give it one."""
    if not (description and description.strip()):
        raise UndescribedError(f"{subject} has no description; {remedy}")
    return description


def definition(path: str) -> griffe.Object:
    """Find what a dotted path names in the package's source, without importing it."""
    found = _package()[path.removeprefix(f"{PACKAGE}.")]
    return found.final_target if found.is_alias else found


def attribute_docstring(cls: type, name: str) -> str | None:
    """Return the string below an attribute, in the class or the nearest base that declares it."""
    owner = next(base for base in cls.__mro__ if name in vars(base).get("__annotations__", ()))
    docstring = definition(f"{owner.__module__}.{owner.__qualname__}.{name}").docstring
    return docstring.value if docstring else None


@cache
def _package() -> griffe.Object | griffe.Alias:
    return griffe.load(PACKAGE, search_paths=[ROOT / "src"], allow_inspection=False)
