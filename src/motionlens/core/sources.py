"""Finding the source files that a module's results can depend on, without importing it."""

import ast
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


@cache  # Snakemake asks again for every job
def sources_of(module: str) -> list[Path]:
    """List a module's file, and those of all our modules that it imports, however indirectly."""
    found, waiting = set[Path](), [module]
    while waiting:
        stem = PACKAGE.parent.joinpath(*waiting.pop().split("."))
        for file in stem.with_suffix(".py"), stem / "__init__.py", stem.with_suffix(".html"):
            if file not in found and file.is_file():
                found.add(file)
                waiting += (x for x in _imports(file) if x.startswith(f"{PACKAGE.name}."))
    return sorted(found)


@cache
def _imports(file: Path) -> list[str]:
    """List what a file imports, with both `a` and `a.b` for `from a import b`.

    Imports for type checking, and those in methods, with which a stage runs, are left out.
    """
    body, names = ast.parse(file.read_bytes()).body if file.suffix == ".py" else [], []
    for node in (y for x in body if not isinstance(x, ast.ClassDef | ast.If) for y in ast.walk(x)):
        if isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{x.name}" for x in node.names)]
        elif isinstance(node, ast.Import):
            names += [x.name for x in node.names]
    return names
