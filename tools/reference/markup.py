"""Markdown that GitHub and MkDocs both read alike."""

import re
from collections.abc import Iterable, Sequence


def prose(docstring: str) -> str:
    """Unwrap a docstring's paragraphs, and make its links to `docs/` work from docs/reference."""
    paragraphs = (" ".join(part.split()) for part in docstring.strip().split("\n\n"))
    return "\n\n".join(paragraphs).replace("](docs/", "](../")


def code(text: object) -> str:
    return f"`{text}`"


def listed(items: Sequence[str], conjunction: str) -> str:
    """Join items as a sentence does: "a, b or c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_cell(text) for text in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def anchor(heading: str) -> str:
    """Return the fragment that links to a heading."""
    return "#" + re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
