"""What the columns of a clip list mean, under the names that people give them."""

import re
from collections.abc import Sequence
from pathlib import Path

from motionlens.core.errors import InputError

CORNERS = ("x1", "y1", "x2", "y2")

_EDGES = {
    "start": "start(?:ing)?|begin|from|t0|tstart",
    "end": "end(?:ing)?|stop|to|until|finish|tend",
}
_SECONDS = "(?:time|timestamp|at)?(?:in)?(?:s|secs?|seconds?)?"
MEANINGS = {  # patterns of names without their spaces and punctuation, for the page too
    "file": "file",
    **{name: name for name in ("direction", "object", "question", "options", "answer")},
    "labelled": "labell?ed",
    "category": "category",
    **{edge: f"(?:clip|time)?(?:{names}){_SECONDS}" for edge, names in _EDGES.items()},
    "duration": f"(?:clip)?(?:duration|dur){_SECONDS}",
    "x1": "(?:crop)?(?:x1|xmin|minx|xtl)",
    "y1": "(?:crop)?(?:y1|ymin|miny|ytl)",
    "x2": "(?:crop)?(?:x2|xmax|maxx|xbr)",
    "y2": "(?:crop)?(?:y2|ymax|maxy|ybr)",
}
# Other names that may mean a span or a crop, in units or from an origin that is unsaid. Some words
# are common in other names, and so count only alone or beside a unit.
_UNIT = "(?: (?:frames?|time|ms|milli[a-z]*|s|secs?|seconds?|point|px|pixels?|idx|index))"
_BARE = f"(?:^(?:(?:frame|time|crop|box) )?(?:{{}}){_UNIT}*$)"
_SUSPECTS = {
    "start": r"\b(?:start(?:ing)?|begin|onset|offset|inpoint|span)\b|"
    + _BARE.format("in|from|first|t1|timestamps?|time stamps?|segment|interval|range"),
    "end": r"\b(?:end(?:ing)?|stop|until|outpoint)\b|" + _BARE.format("out|to|last|t[12]"),
    "x1": r"\b(?:crop|b?box|roi|[xy][0-9]?|[xy](?:min|max|c|center|centre)|c[xy])\b|"
    + _BARE.format("left|top|right|bottom"),
}
_LENGTHS = r"\b(?:duration|dur|length|len|frames)\b"  # beside a start, they may stand for the end
_CURES = {
    "start": "start, in seconds",
    "end": "end, in seconds",
    "x1": "x1, y1, x2, y2, the corners of a crop as fractions",
}


def read_columns(file: Path, header: Sequence[str]) -> list[str | None]:
    """Return the meaning of each name, or None for a column that does not describe the clip."""
    meanings = list(map(_meaning, header))
    for meaning in MEANINGS:
        if len(names := [x for x, y in zip(header, meanings, strict=True) if y == meaning]) > 1:
            raise InputError(f"{file}: has two columns named {meaning}: {names[0]} and {names[1]}")
    is_open = "start" in meanings and "duration" not in meanings
    suspects = _SUSPECTS | ({"end": f"{_SUSPECTS['end']}|{_LENGTHS}"} if is_open else {})
    for name in (x for x, meaning in zip(header, meanings, strict=True) if not meaning):
        words = " ".join(re.findall("[a-z]+[0-9]?", re.sub("(?=frame|time|ms|milli)", " ", name)))
        for meant, pattern in suspects.items():
            if meant not in meanings and re.search(pattern, words):
                fix = "Rename it, and convert it if need be, or else delete it"
                raise InputError(f"{file}: is column {name!r:.40} meant as {_CURES[meant]}? {fix}")
    if "duration" in meanings and "start" not in meanings:
        raise InputError(f"{file}: has a duration and no start; add the starts, or delete it")
    return meanings


def _meaning(name: str) -> str | None:
    squeezed = re.sub("[^a-z0-9]", "", name)
    return next((x for x, pattern in MEANINGS.items() if re.fullmatch(pattern, squeezed)), None)
