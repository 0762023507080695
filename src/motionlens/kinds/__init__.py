"""The kinds of motion. Each module of this package that has a `KIND` declares one."""

from collections.abc import Collection
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from motionlens.kinds.declaration import Kind, Question


@cache
def kinds() -> dict[str, Kind]:
    """Return every kind, by the name of its module, in the order of the profile's columns."""
    modules = {x.name: import_module(f"{__name__}.{x.name}") for x in iter_modules(__path__)}
    found = {name: module.KIND for name, module in modules.items() if hasattr(module, "KIND")}
    return dict(sorted(found.items(), key=lambda item: (item[1].place, item[0])))


def question_named(name: str) -> Question:
    (question,) = (x for kind in kinds().values() for x in kind.questions if x.name == name)
    return question


def columns() -> dict[str, tuple[str, str]]:
    """Return the kind and the ground of each set of examples, by its name."""
    return {f"{key}-{ground}": (key, ground) for key in kinds() for ground in ("plain", "photos")}


def columns_on(ground: str, only: Collection[str] = ()) -> list[str]:
    """Name the examples of each kind on one ground, or of `only` some kinds."""
    return [f"{key}-{ground}" for key in kinds() if key in (only or kinds())]
