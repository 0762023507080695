"""Times as people type them: seconds, m:ss or h:mm:ss."""

import re

DECIMAL = r"\d{1,9}(?:[.,]\d{0,20})?|[.,]\d{1,20}"

_CLOCK = re.compile(rf"(?:(\d{{1,3}}):)?(\d{{1,4}}):({DECIMAL})")


def clock_seconds(text: str) -> float | None:
    """Parse m:ss or h:mm:ss as seconds. Return None for any other text."""
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds = (float(x.replace(",", ".")) for x in clock.groups("0"))
    return round(3600 * hours + 60 * minutes + seconds, 6)
