"""Reading the direction of motion from a reply in the model's own words."""

import re

from motionlens.core.choices import parse_word
from motionlens.core.modirect import CARDINALS

_SIDE = r"(?:left|right|top|bottom|up|down)"
_REWRITES = (
    (rf"\b(?:from|at|on|in|near) (?:the )?{_SIDE}(?:[ -]{_SIDE})?\b(?! direction)", ""),  # a place
    (rf"\b{_SIDE}(?: side| edge)?[ -]to[ -](?=(?:the )?{_SIDE}\b)", ""),
    (r"\b(left|right|up|down)wards?\b", r"\1"),
    (r"\b(?:top|ris(?:es|ing))\b", "up"),
    (r"\b(?:bottom|fall(?:s|ing))\b", "down"),
)


def parse_direction(reply: str) -> str | None:
    """Return the one of CARDINALS that a reply names, places aside, or None if not just one."""
    text = " ".join(reply.lower().split())
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    picked = parse_word(text, CARDINALS)
    return None if picked is None else CARDINALS[picked]
