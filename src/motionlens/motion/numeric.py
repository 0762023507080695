"""Motion tags in numbers, for the ablation of Table 3 (arXiv 2603.18856).

They hold what the words are bins of, so the same rewards can score them.
"""

import html
import re

from motionlens.motion.descriptors import Measures, binned
from motionlens.motion.traces import Tag

_NUMBER = r"(-?[0-9]{1,9}+(?:\.[0-9]{1,20}+)?)"
_TAG = re.compile(
    rf'<motion obj="([^"<>]{{1,200}}+)" dir="{_NUMBER}" speed="{_NUMBER}" scale="{_NUMBER}"/>'
)


def in_numbers(tag: Tag) -> str:
    assert tag.motion
    degrees, rate, growth = tag.motion.measures
    return (
        f'<motion obj="{html.escape(tag.name)}" dir="{degrees:.0f}" speed="{rate:.3f}" '
        f'scale="{growth:z.3f}"/>'
    )


def in_words(text: str) -> str:
    """Rewrite a text's numeric tags as discrete ones."""

    def rewrite(match: re.Match[str]) -> str:
        name, *numbers = match.groups()
        return str(Tag(html.unescape(name), binned(Measures(*map(float, numbers)))))

    return _TAG.sub(rewrite, text)
