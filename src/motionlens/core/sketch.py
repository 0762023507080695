"""Reducing a reply to a sketch, in which each mention of an option is one character.

A sketch is lower-case prose in which an option's letter is a capital and an option's text is a
circled capital. Given Left and Right, "Not left, so (b)." becomes "not Ⓐ, so (B).".
"""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase as _LETTERS

_CIRCLED = "".join(chr(ord("Ⓐ") + index) for index in range(26))
INDEX = {mark: index for marks in (_LETTERS, _CIRCLED) for index, mark in enumerate(marks)}

# Full-width forms by table rather than NFKC, which is quadratic in a run of combining marks.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN.update(str.maketrans("【】。\u2019“”\u2013—", '[].\'""--'))
_REWRITES = (
    (r"\*\*([a-z])\*\*", r"(\1)"),  # a bold "A" is no article
    (r"\b(?:caption|sentence|statement)(?= \(?(?-i:[A-Z])\b)", "option"),  # as TempCompass has it
    (r"[*`$]|\\(?:text|math)(?:bf|rm)?\b|\\(?=[()\[\]])", ""),
    (r"(?:[^\S\n]|_)+", " "),
    (r" ?\n\s*", "\n"),
    (r"\bright(?= (?:answer|option|choice|now)\b)", "correct"),
    (r"(\b(?:[a-z]\)? is|that is|that's|you're) )right\b(?![ -]\w)", r"\1correct"),
    (r"^right(?=, (?:let|so)\b)|^all right(?=,)", "well"),
    (r"(?m)^(?:- )?[❌✗✘] ?", "not "),
    (r"(?m) ?[❌✗✘]$", " is wrong"),
    (r"\banti(?=[ -]?clockwise)", "counter"),
    (r"\bstill (?=(?:mov|go|walk|roll|runn|driv|slid)ing\b|moves\b|can(?:not|'t)\b|images\b)", ""),
    (r"\b(break(?:ing)? (?:it|this)) down\b|\b(end(?:s|ed|ing)?) up\b", r"\1\2"),
    (r"\b(left|right|up|down)wards?\b", r"\1"),
    (r"\b(top|bottom|upper|lower) (?=(?:left|right)\b)", r"\1-"),
    (r"\bno(?= [a-z])", "not"),  # "I have no idea" is not the option No
)

# Alone, unlike the letters in "it's", "e.g." and "x-axis", or the names in "from point A".
_LONE_LETTER = re.compile(
    r"(?P<name>\b(?:point|person|object|plan) )?(?P<cue>\b(?:option|choice) )?"
    r"(?<![^\W\u4e00-\u9fff])(?<!\w['-])(?<!\b[a-z]\.)"
    r"(?P<letter>(?a:[a-z]))(?![^\W\u4e00-\u9fff]|['-]\w|\.[a-z]\.)",
    re.IGNORECASE,
)
_NOUN_OR_VERB = re.compile(r""" (?!(?:or|and|is|because|since|as|seems|fits)\b)["']?\w""")
_EQUATION = re.compile(r" ?[=≈<>≤≥] ?-?\d")  # after a variable, as in "a = 0"


def normalise(text: str) -> str:
    """Remove formatting, and reword the idioms that only look like an option."""
    text = text.translate(_PLAIN)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text.strip()


def as_sketch(text: str, options: Sequence[str]) -> str:
    """Replace each mention of an option by its mark, unless a longer mention covers it."""
    mentions = [*_letter_mentions(text, options), *_text_mentions(text, options)]
    pieces, last_start, last_end, last_mark = [], 0, 0, ""
    for start, end, mark in sorted(mentions, key=lambda m: (m[0], -m[1], m[2])):
        duplicate = (start, end) == (last_start, last_end) and last_mark in _CIRCLED
        if end > last_end or duplicate:
            pieces += [text[last_end:start].lower(), mark]
            last_start, last_end, last_mark = start, end, mark
    return "".join(pieces) + text[last_end:].lower()


def _letter_mentions(text: str, options: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    titles = tuple(option for option in options if option[:1].isupper())
    for match in _LONE_LETTER.finditer(text):
        (start, end), letter = match.span("letter"), match["letter"]
        mark = letter.upper()
        offered = INDEX[mark] < len(options)
        is_variable = letter.islower() and _EQUATION.match(text, end)
        if is_variable or match["name"] or (not offered and mark in map(str.upper, options)):
            continue
        # These may be words or symbols: "A ball", "I think", "the X axis". Not so in "B or A".
        wordlike = letter.islower() or letter in "AI" or not offered
        listed = letter == "A" and text.endswith((" or ", " and "), 0, start)
        is_article = letter == "a" and text.endswith((" is ", " shows ", " from "), 0, start)
        labels = match["cue"] or listed or (text.startswith(titles, end + 1) and not is_article)
        if labels or not (wordlike and _NOUN_OR_VERB.match(text, end)):
            yield start, end, mark


def _text_mentions(text: str, options: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    for letter, circled, option in zip(_LETTERS, _CIRCLED, options, strict=False):
        # With its own letter in front, as in "B. Right", the text is part of that letter.
        # Hyphens and decimal points bind: "top-left" is not Left, nor is "1.5" 1 or 5.
        label = rf"({letter}[.:)\] -]{{1,4}})?"
        pattern = rf"(?<!\w)(?<!\w['-])(?!(?<=\d\.)\d|(?<=-)\d){label}{_spellings(option)}"
        for match in re.finditer(pattern + r"(?!\w|['-]\w|(?<=\d)\.\d)", text, re.IGNORECASE):
            yield *match.span(), letter if match[1] else circled


def _spellings(option: str) -> str:
    """Return a pattern for `option` in which spaces and hyphens between letters are free."""
    squeezed = re.sub(r"(?<=[^\W\d])[ \n-](?=[^\W\d])", "", option.rstrip(".!?") or option)
    parts = re.split(r"(?<=[^\W\d])(?=[^\W\d])", squeezed)
    return r"[ \n-]?".join(map(re.escape, parts)) if option else "(?!)"
