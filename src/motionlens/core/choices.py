"""Read which multiple-choice option a model's reply picks.

A reply is first reduced to a *sketch*: lower-case prose in which an option's letter is a capital
and an option's text is a circled capital. Given Left and Right, "Not left, so (b)." becomes
"not Ⓐ, so (B).". The grammar of answers is then a few patterns that know nothing of the options.

To keep time linear, every repetition that a later part of its pattern can fail is bounded.
"""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase as _LETTERS

from motionlens.core.errors import InputError

_CIRCLED = "".join(chr(ord("Ⓐ") + index) for index in range(26))
_INDEX = {mark: index for marks in (_LETTERS, _CIRCLED) for index, mark in enumerate(marks)}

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
    (r"^right(?=, (?:let|so)\b)", "well"),
    (r"\b(break(?:ing)? (?:it|this)) down\b|\b(end(?:s|ed|ing)?) up\b", r"\1\2"),
    (r"\b(left|right|up|down)wards?\b", r"\1"),
    (r"\b(top|bottom|upper|lower) (?=(?:left|right)\b)", r"\1-"),
    (r"\bno(?= [a-z])", "not"),  # "I have no idea" is not the option No
)
_THINK = r"(?:think(?:ing)?|thought|reasoning)"
_THINKING = re.compile(rf"[<◁\[]{_THINK}[>▷\]]|<\|begin_of_thought\|>", re.IGNORECASE)
_END_OF_THINKING = re.compile(rf"[<◁\[]/{_THINK}[>▷\]]|<\|end_of_thought\|>", re.IGNORECASE)
_TAGGED = re.compile(
    r"""<answer>(.*?)(?:</answer>|\Z)|\\boxed\{+([^{}]*)|["']answer["']\s?:\s?"([^"]*)""",
    re.IGNORECASE | re.DOTALL,
)

# Alone, unlike the letters in "it's", "e.g." and "x-axis", or the names in "from point A".
_LONE_LETTER = re.compile(
    r"(?P<name>\b(?:point|person|object|plan) )?(?P<cue>\b(?:option|choice) )?"
    r"(?<![^\W\u4e00-\u9fff])(?<!\w['-])(?<!\b[a-z]\.)"
    r"(?P<letter>(?a:[a-z]))(?![^\W\u4e00-\u9fff]|['-]\w|\.[a-z]\.)",
    re.IGNORECASE,
)
_NOUN_OR_VERB = re.compile(r""" (?!(?:or|and|is|because|since|as|seems|fits)\b)["']?\w""")

# The rest read sketches.
_MARK = "[A-ZⒶ-Ⓩ]"
_OPEN = r"""(?:[ \n:#>("'\[{-]|\b(?:option|choice|the|clearly|most|likely|probably)\b){0,12}"""
_GLUE = (
    r"(?!\. (?:option )?\(?[A-Z]\)? \w)"  # a new sentence about another option is no hedge
    r"""(?:[ ,.:/&()"'\[\]-]|\b(?:or(?: the answer is)?|and|to|maybe|perhaps|option)\b){0,12}"""
)
# A pick with all that hedges or contradicts it: "B or C", "B. Ⓐ", a list with a letter a line.
_RUN = rf"{_MARK}(?:{_GLUE}{_MARK}|[.)]?\n\(?[A-Z](?=[.)]?$))*"
_WRONG = r"(?:not\b(?! [A-ZⒶ-Ⓩ])|wrong|incorrect|false|unlikely|ruled out)"
_REJECTED = re.compile(
    # What would follow from a hypothesis.
    r"\bif\b[^.\n]{0,200}\bwould\b[^.\n]*"
    # Or from a denial or a doubt to the end of its clause.
    r"|(?:\b(?:not|cannot|never|neither|nor|unable|unclear|unsure|whether|if|wrong|incorrect"
    r"|without|rather than|instead of|away from|anti|counter|rul(?:es?|ing) out|eliminates?)|n't)\b"
    # A comma ends it, unless a list goes on to its "or".
    r"(?:(?!\b(?:but|and|so|because)\b)[^.,;:!?\n]|,(?=(?: \S{1,20},){0,8}(?: \S{1,20})? n?or\b))*"
    # Or options that are then called wrong.
    rf"|{_MARK}(?=[)\]]?(?:(?: is| would be| does| ?[:-]) {_WRONG}| (?:isn't|doesn't)))"
    rf"|{_MARK}(?=(?:[ ,()]|and|{_MARK}){{1,40}}are {_WRONG})"
)
_MOVING = re.compile(
    r"\b(?:mov|go|head|travel|roll|slid|drift|shift)\w{0,5} (?:to(?:wards?)? the )?[Ⓐ-Ⓩ]"
    r"|\b(?!is\b|was\b|points|faces|looks)[a-z]{2,12}(?:s|ing) to(?:wards?)? the [Ⓐ-Ⓩ]"
    r"|\b(?:stay|remain)\w{0,3} (?:still|stationary)"
)
_PLACE = re.compile(
    r"(?:\b(?:start|begin|began|originat|is|was|sits|appear|position)\w{0,3}|'s)"
    r"(?: out| off| located)? (?:on|at|in|near|from) the [Ⓐ-Ⓩ](?! direction)"
)
_JOURNEY = re.compile(r"[Ⓐ-Ⓩ](?: side| edge)? to (?:the )?[Ⓐ-Ⓩ]")
_SECOND_THOUGHT = re.compile(r"\b(?:wait|actually|on second thought)\b")
_CUE = r"(?:\banswer|\b(?:correct|best) (?:option|choice)|答案)"
_STATEMENT = re.compile(
    rf"{_CUE}(?: is| (?:would|should|must) be|['\" ]?[:\n]|是){_OPEN}({_RUN})"
    rf"|{_CUE}(?: is)?(?::| that)((?:(?!{_CUE})[^.\n])*)"
    rf"|\bi (?:choose|pick|select){_OPEN}({_RUN})",
    re.MULTILINE,
)
_OPENING = re.compile(rf"{_OPEN}(?=[A-Z](?! \w)|[A-Z] (?:is correct|because)){_RUN}", re.MULTILINE)
_BARE_LINE = re.compile(rf"^{_OPEN}([A-Z])[.)\]]{{0,2}}$", re.MULTILINE)
_FINISHED = re.compile(r".*[.!?\n]", re.DOTALL)  # the whole sentences of a reply that was cut
_DECIDED = re.compile(rf"{_MARK}[)\]]?(?:$| ?[):-] |,? (?:because|since|as|is correct)\b)")
_PLAIN_PICK = re.compile(rf"{_OPEN}{_RUN}")
_FIRST_WORDS = re.compile(
    rf"{_OPEN}[Ⓐ-Ⓩ](?:$|[.!\n])"
    r"|(?:it|the (?!camera)\w{1,20}(?: \w{1,20})?) (?:moves|is moving) (?:to the )?[Ⓐ-Ⓩ][.!\n]"
)
_TURNING = re.compile(r"\b(?:then|but|however|later)\b")
_NUMBER = re.compile(r"(^\W{0,9}(?!\d \w)|\b(?:option|answer is|answer:) )([1-9])\b", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^(?:option |[(\[])?([A-Z])(?! \w)", re.MULTILINE)


def parse_choice(reply: str, options: Sequence[str]) -> int | None:
    """Return the index of the option that `reply` picks, or None if it picks no single one.

    `options` are the texts that the model saw labelled A, B, and so on. The first of these that
    the reply has decides: a tagged answer (`<answer>`, `\\boxed`, JSON), its last statement such
    as "the answer is B", a letter that opens or closes it, or else all that it mentions.

    A letter that is both a label and an option's text is read as the label. Duplicate options
    can be picked only by letter. Raises InputError unless there are 1 to 26 non-empty options.
    """
    return pick(reply, options)


def parse_word(reply: str, options: Sequence[str]) -> int | None:
    """Parse a reply to options that the model was never shown, so a letter picks nothing."""
    return pick(reply, options, lettered=False)


def pick(
    reply: str,
    options: Sequence[str],
    lettered: bool = True,
    numbered: bool = False,
    is_cut: bool = False,
) -> int | None:
    """Return the option that a reply picks. A reply that `is_cut` must have committed to it."""
    _check(reply, options)
    if numbered:
        reply = _NUMBER.sub(lambda label: f"{label[1]}({chr(ord('@') + int(label[2]))})", reply)
    text = _normalise(_without_thinking(reply))
    is_cut = is_cut and "</answer>" not in text
    text = " or ".join("".join(groups) for groups in _TAGGED.findall(text)).strip() or text
    sketch = _sketch(text, [_normalise(option) for option in options])
    if not lettered:
        sketch = re.sub("[A-Z]", "~", sketch)
    affirmed = _REJECTED.sub(lambda match: re.sub(_MARK, "~", match[0]), sketch)
    if re.search("[A-Z]", affirmed):  # "left to right" then explains a letter, and is no pick
        affirmed = _JOURNEY.sub("~", affirmed)
    if _MOVING.search(affirmed):  # where it starts then explains a direction, and is no pick
        affirmed = _PLACE.sub("~", affirmed)
    marks = set(_commitment(affirmed) if is_cut else _decision(affirmed)) & _INDEX.keys()
    picks = {_INDEX[mark] for mark in marks}
    if len(picks) != 1 or max(picks) >= len(options) or _retracted(marks, sketch, affirmed):
        return None
    return picks.pop()


def _retracted(marks: set[str], sketch: str, affirmed: str) -> bool:
    """Whether the reply goes on to deny its pick, or thinks again and names another letter."""
    denied = any(sketch.rfind(f"not {mark}") > affirmed.rfind(mark) for mark in marks)
    _, *thoughts = _SECOND_THOUGHT.split(affirmed)
    letters = set(re.findall("[A-Z]", "".join(thoughts[-1:])))
    return denied or (bool(letters) and not letters & marks)


def _check(reply: str, options: Sequence[str]) -> None:
    if not isinstance(reply, str):
        raise InputError(f"reply must be a string, not {type(reply).__name__}")
    if isinstance(options, str):
        raise InputError("options must be a sequence of strings, not one string")
    if not 1 <= len(options) <= len(_LETTERS):
        raise InputError(f"a question needs 1 to 26 options, not {len(options)}")
    for letter, option in zip(_LETTERS, options, strict=False):
        if not isinstance(option, str) or not option.strip():
            raise InputError(f"option {letter} must be a non-empty string")


def _without_thinking(reply: str) -> str:
    # Chat templates may supply the opening tag, so the closing one alone ends the thinking.
    answer = _END_OF_THINKING.split(reply)[-1]
    return "" if _THINKING.search(answer) else answer


def _normalise(text: str) -> str:
    text = text.translate(_PLAIN)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text.strip()


def _sketch(text: str, options: Sequence[str]) -> str:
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
        offered = _INDEX[mark] < len(options)
        if match["name"] or (not offered and mark in map(str.upper, options)):
            continue
        # These may be words or symbols: "A ball", "I think", "the X axis". Not so in "B or A".
        wordlike = letter.islower() or letter in "AI" or not offered
        listed = letter == "A" and text.endswith((" or ", " and "), 0, start)
        labels = match["cue"] or listed or text.startswith(titles, end + 1)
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


def _decision(sketch: str) -> str:
    """Return the part of a sketch that holds the model's decision."""
    if declared := _declaration(sketch):
        return declared
    body, _, last_line = sketch.rpartition("\n")
    if closing := _BARE_LINE.fullmatch(last_line):
        listed = set(_LIST_ITEM.findall(body))
        if not listed or closing[1] in listed:  # else it is merely the list's last item
            return last_line
    return sketch


def _declaration(sketch: str) -> str | None:
    """Return a sketch's last statement of an answer, or else the letter that opens it."""
    for groups in reversed(_STATEMENT.findall(sketch)):
        if re.search(_MARK, statement := "".join(groups)):
            return statement
    # Lines written alike that start with different letters are the options, echoed or reviewed.
    alike = _BARE_LINE if _BARE_LINE.match(sketch) else _LIST_ITEM
    if (opening := _OPENING.match(sketch)) and len(set(alike.findall(sketch))) < 2:
        return opening[0]
    return None


def _commitment(sketch: str) -> str:
    """Return the decision of a reply that was cut. An option that it only discusses is none."""
    finished = match[0] if (match := _FINISHED.match(sketch)) else ""
    is_running_on = not _DECIDED.search(sketch[len(finished) :])
    declared = _declaration(finished if is_running_on else sketch) or ""
    reviews_options = sketch.startswith(declared) and "option" in declared
    if _PLAIN_PICK.fullmatch(declared) and not reviews_options:
        return declared
    return sketch if _FIRST_WORDS.match(sketch) and not _TURNING.search(sketch) else ""
