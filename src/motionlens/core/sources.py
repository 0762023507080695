"""Which of the package's files a module's results can depend on, told without importing it."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


@cache  # Snakemake asks again for every job
def sources_of(module: str) -> list[Path]:
    """Its file, and those of all of our modules that it imports, however indirectly."""
    found, waiting = set[Path](), [module]
    while waiting:
        stem = PACKAGE.parent.joinpath(*waiting.pop().split("."))
        for file in stem.with_suffix(".py"), stem / "__init__.py":
            if file not in found and file.is_file():
                found.add(file)
                waiting += (x for x in _imports(file) if x.startswith(f"{PACKAGE.name}."))
    return sorted(found)


def _imports(file: Path) -> Iterator[str]:
    """What `from a import b` names may be a module or not, so both `a` and `a.b` are given."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (str(node.module), *(f"{node.module}.{x.name}" for x in node.names))
        elif isinstance(node, ast.Import):
            yield from (x.name for x in node.names)
