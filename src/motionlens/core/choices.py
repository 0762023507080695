"""Read which multiple-choice option a model's reply picks.

A reply is first reduced to a sketch, as `sketch.py` describes. The grammar of answers is then a few
patterns that know nothing of the options.

To keep time linear, every repetition that a later part of its pattern can fail is bounded.
"""

import re
from collections.abc import Callable, Sequence
from string import ascii_uppercase as _LETTERS

from motionlens.core.errors import InputError
from motionlens.core.markup import BLOCK, BOX, without_thinking
from motionlens.core.sketch import INDEX, as_sketch, normalise

_MARK = "[A-ZⒶ-Ⓩ]"
_OPEN = r"""(?:[ \n:#>("'\[{-]|\b(?:option|choice|the|clearly|most|likely|probably)\b){0,12}"""
_WOULD_MEAN = (
    r"(?:would (?:mean|imply|require|need|show|look|involve|make|describe|suggest|have to)"
    r"|is (?:the|its) (?:reverse|opposite)|is what (?:you|we|one)(?:'d| would))\b"
)
_LABEL = r"""(?:option )?\(?[A-Z]\)?(?: ?[(:,-] ?["']?[Ⓐ-Ⓩ]["']?\)?)?"""
_PRAISE = r"(?:correct|possible|plausible|valid|true|fits|works|likely)"
_APPROVAL = (
    rf"\b(?:(?:also|equally) (?:be )?{_PRAISE}|(?:{_PRAISE}|it) (?:too|as well)"
    r"|(?:is|seems|fits|matches|works|be|it) (?:the |a )?(?:better|best|more (?:likely|plausible))"
    r"|my (?:choice|answer|pick)|which (?:matches|fits)|(?:could|may|might) be(?=[.!]|$)"
    r"|is (?:the )?correct(?! (?:only|if|when|for)))\b"
)
# What follows a pick and only discusses another option is no hedge.
_DISCUSSION = (
    rf"""[)\]"']{{0,2}}(?![.,]?[^.\n]{{0,60}}{_APPROVAL})"""
    rf"(?:\. {_LABEL}[:,]? (?!or \(?[A-Z]\)?(?:\.|$))\w"
    rf"|(?:[.,] | \(| - )(?:and )?(?:{_LABEL} (?:describes|means|implies|suggests|refers|requires)"
    rf"""|(?:{_LABEL}|["']?[Ⓐ-Ⓩ]["']?) """
    rf"(?:{_WOULD_MEAN}|describes the (?:reverse|opposite))))"
)
_GLUE = (
    rf"(?!{_DISCUSSION})"
    r"""(?:[ ,.:/&()"'\[\]{}-]|\b(?:or(?: the answer is)?|and|to|maybe|perhaps|option)\b){0,12}"""
)
# A pick with all that hedges or contradicts it: "B or C", "B. Ⓐ", a list with a letter a line.
_RUN = rf"{_MARK}(?:{_GLUE}{_MARK}|[.)]?\n\(?[A-Z](?=[.)]?$))*"
_WRONG = r"(?:not\b(?! [A-ZⒶ-Ⓩ])|wrong|incorrect|false|unlikely|ruled out)"
_REJECTED = re.compile(
    # What would follow from a hypothesis.
    r"\bif\b[^.\n]{0,200}\bwould\b[^.\n]*"
    r"|\bif (?!i\b|we\b|you\b)[^.\n]{0,200}, (?:then )?(?:choose|pick|select)\b[^.\n]*"
    rf"|\bwould (?:only )?be{_OPEN}{_MARK}(?=\)?,? (?:only )?if (?!i\b|we\b))"
    # Or from a denial or a doubt to the end of its clause.
    r"|(?:\b(?:not|cannot|never|neither|nor|unable|unclear|unsure|whether|if|wrong|incorrect"
    r"|(?:one|some|someone|you) (?:might|may|could) (?:think|assume|believe|expect)"
    r"|(?:one|some|someone) (?:might|may|could) (?:argue|say)"
    r"|(?<!as )i (?:first |initially )?thought"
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
_SECOND_THOUGHT = re.compile(r"\b(?:wait|actually|on (?:second thought|closer \w{1,12}))\b")
_CUE = (
    r"(?:(?<!wrong )(?<!incorrect )(?<!other )(?<!tempting )\banswer|答案"
    r"|\b(?:correct|best|most (?:appropriate|accurate|suitable|likely)) (?:option|choice))"
)
_STATEMENT = re.compile(
    rf"{_CUE}(?: is| (?:would|should|must) be|['\" ]?[:\n]|是){_OPEN}({_RUN})"
    rf"|{_CUE}(?: is)?(?::| that)((?:(?!{_CUE})[^.\n])*)"
    rf"|\b(?:i (?:choose|pick|select|meant)|correction:){_OPEN}({_RUN})"
    # A conclusion that ends the reply on a letter.
    r"|\b(?:(?:so|therefore|thus|hence),? it(?: is|'s)|the motion (?:matches|corresponds to)"
    rf"|moves|is moving){_OPEN}([A-Z])\)?\.?\Z",
    re.MULTILINE,
)
# The start of a sentence about another clip than the one shown, up to its statement of an answer.
_SUPPOSITION = re.compile(
    r"(?:\A|[.!?\n])[ (-]{0,4}(?:(?:note(?: that)?|but|however)[:,]? )?"
    r"(?:if (?!i\b|we\b|you\b)|otherwise\b|(?:(?:in|for) (?:the|a)|when) (?:revers|mirror|flipp)ed)"
    r"(?:(?!\b(?:so|therefore|thus|final)\b)[^.!?\n]){0,200}\Z"
)
_NEXT_TURN = re.compile(r"\n(?:question|user|human):")
_FINAL = re.compile(r"\bfinal answer\b")
_IS_CORRECT = re.compile(
    r"""[)\]"']{0,2} is (?:correct|the (?:correct |best )?answer|the (?:correct|best) """
    r"(?:option|choice))(?:[.!;\n]|$|,? (?:because|since|as|while|whereas)\b)"
)
_FORMULA = re.compile(
    r"(?<!answer )[=≈<>≤≥+^/]|[A-Z] ?- ?[A-Z\d]|\\(?:d?frac|sqrt|cdot|times|approx|[lgn]eq?|vec)\b"
)
_LABELLED = re.compile(r"[ {(]{0,4}[A-Z][.):]")
_ARTICLES = r"""(?:[ "'(]|\b(?:an?|in|with|option|true|real|typical)\b){1,8}"""
_CONTRAST = re.compile(
    r"(?:\b(?:differs? from|(?:different|distinct) from|unlike|opposed to|contrary to"
    r"|(?<!other )than(?: at)?"
    r"|(?:contrasts?|compared) (?:to|with)|(?:opposite|reverse) (?:of|to))"
    rf"(?: the)?{_ARTICLES}{_MARK}"
    rf"|\b(?:whereas|while|(?:by|in) contrast,?|on the other hand,?)"
    rf"{_ARTICLES}{_MARK}(?=\W{{1,3}}\w)"
    rf"|(?<=[.!;] )(?:in|with){_ARTICLES}{_MARK},?(?=[^.;!?\n]{{0,60}} would\b)"
    rf"""|{_MARK}["')]?(?:, (?:(?:by|in) contrast|on the other hand)| {_WOULD_MEAN}))"""
    # It runs to the end of its sentence, or until the reply is back at the clip.
    r"(?:(?!\b(?:but|so|then|here)\b|, (?:it|this|the (?:clip|video))\b)[^.;!?\n])*"
)
_OWNED = re.compile(rf"{_APPROVAL}|\b(?:answer|which (?:is what|it does|fits|matches)|as seen)\b")
_ASSERTION = re.compile(
    rf"""\A{_OPEN}{_MARK}["')]?(?:[.,!\n]| [(-])"""
    rf"|{_MARK}\)? best (?:describes|matches|fits)"
    r"|\b(?:it|this|(?:the|this) \w{1,20}(?: \w{1,20})?)(?:'s| [a-z]{1,12}s)"
    rf"""(?: (?:an?|in|to|the|clearly|shot|[a-z]{{2,12}}(?:ing|ed))){{0,4}} ["'(]?{_MARK}(?!\?)"""
)
_OPENING = re.compile(rf"{_OPEN}(?=[A-Z](?! \w)|[A-Z] (?:is correct|because)){_RUN}", re.MULTILINE)
_BARE_LINE = re.compile(rf"^{_OPEN}([A-Z])[.)\]]{{0,2}}$", re.MULTILINE)
_FINISHED = re.compile(r".*[.!?\n]", re.DOTALL)  # the whole sentences of a reply that was cut
_DECIDED = re.compile(rf"{_MARK}[)\]]?(?:$| ?[):-] |,? (?:because|since|as|is correct)\b)")
_PLAIN_PICK = re.compile(rf"{_OPEN}{_RUN}")
_FIRST_WORDS = re.compile(
    rf"{_OPEN}[Ⓐ-Ⓩ](?:$|[.!\n])"
    r"|(?:it|the (?!camera)\w{1,20}(?: \w{1,20})?) (?:moves|is moving) (?:to the )?[Ⓐ-Ⓩ][.!\n]"
    rf"|(?:the|this) (?:clip|video) (?:is|shows) (?:an? |in )?{_MARK}[.!\n]"
)
_TURNING = re.compile(r"\b(?:then|but|however|later)\b")
_NUMBER = re.compile(r"(^\W{0,9}(?!\d \w)|\b(?:option|answer is|answer:) )([1-9])\b", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^(?:option |[(\[])?([A-Z])(?! \w)", re.MULTILINE)


def parse_choice(reply: str, options: Sequence[str]) -> int | None:
    """Tell which option of a multiple-choice question a reply picks.

    The first of these that the reply has decides: a tagged answer (`<answer>`, a LaTeX box or
    JSON), its last statement such as "the answer is B", a letter that opens or closes it, or else
    all the options that it mentions. The reply's thinking is not read, nor is a boxed formula, nor
    an option that it names only for contrast.

    A letter that is both a label and an option's text is read as the label. Duplicate options can
    be picked only by letter.

    Args:
        reply: The model's reply.
        options: The texts of the options, which the model saw labelled A, B, and so on.

    Returns:
        The index of the option, counted from 0, or `None` if the reply picks no single one.

    Raises:
        InputError: If `reply` is not a string, or `options` are not 1 to 26 non-empty strings.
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
    plain_options = [normalise(option) for option in options]

    def sketch_of(text: str) -> str:
        if numbered:
            text = _NUMBER.sub(lambda label: f"{label[1]}({chr(ord('@') + int(label[2]))})", text)
        found = as_sketch(text.strip(), plain_options)
        return found if lettered else re.sub("[A-Z]", "~", found)

    text = normalise(without_thinking(reply))
    is_cut = is_cut and "</answer>" not in text
    sketch = _own_turn(_tagged_part(text, sketch_of))
    affirmed = _affirmed(sketch)
    decision = _commitment(affirmed) if is_cut else _decision(affirmed)
    marks = set(_without_contrasts(decision)) & INDEX.keys()
    picks = {INDEX[mark] for mark in marks}
    if len(picks) != 1 or max(picks) >= len(options) or _retracted(marks, sketch, affirmed):
        return None
    return picks.pop()


def _own_turn(sketch: str) -> str:
    """Drop the next questions that a model invents, if it does not stop after its answer."""
    own = _NEXT_TURN.split(sketch, maxsplit=1)[0]
    return own if own != sketch and _declaration(_affirmed(own)) else sketch


def _tagged_part(text: str, sketch_of: Callable[[str], str]) -> str:
    """Sketch what a reply tags as its answer, or all of it if it tags nothing."""
    blocks = [block for groups in BLOCK.findall(text) if (block := "".join(groups).strip())]
    if not blocks:
        return _boxed_part(text, sketch_of)
    outside = filter(_is_answer, map(sketch_of, BOX.findall(BLOCK.sub("", text))))
    return " or ".join([*(_boxed_part(block, sketch_of) for block in blocks), *outside])


def _boxed_part(text: str, sketch_of: Callable[[str], str]) -> str:
    """Sketch the answers that a text boxes. Models also box the steps of their working."""
    boxes = [box for box in BOX.finditer(text) if box[1].strip()]
    if not boxes:
        return sketch_of(text)
    contents, after = [sketch_of(box[1]) for box in boxes], sketch_of(text[boxes[-1].end() :])
    if (final := _FINAL.search(after)) and _declaration(_affirmed(after[final.start() :])):
        return after[final.start() :]
    stated = [x for x in _statements(_affirmed(after)) if not _is_supposed(x)]
    if stated and re.fullmatch("[A-Z]", _stated(stated[-1])):  # the boxes were its working
        return after
    if answers := list(filter(_is_answer, contents)):
        doubt = _SECOND_THOUGHT.search(after)
        return " or ".join(answers) + (f"\n{after[doubt.start() :]}" if doubt else "")
    if not all(map(_FORMULA.search, contents)):  # "unknown" may be the reply's last word
        return after if _STATEMENT.search(after) or _BARE_LINE.search(after) else ""
    prose = sketch_of(BOX.sub("~", text))
    is_stated = _declaration(affirmed := _affirmed(prose)) or _called_correct(affirmed)
    return prose if is_stated or re.search(_MARK, after) else ""


def _is_answer(box: str) -> bool:
    is_formula = _FORMULA.search(box) and not _LABELLED.match(box)
    return bool(re.search(_MARK, box)) and not is_formula


def _affirmed(sketch: str) -> str:
    """Blank the marks that a sketch denies, or that only explain its pick."""
    affirmed = _REJECTED.sub(lambda match: re.sub(_MARK, "~", match[0]), sketch)
    if re.search("[A-Z]", affirmed):  # "left to right" then explains a letter, and is no pick
        affirmed = _JOURNEY.sub("~", affirmed)
    if _MOVING.search(affirmed):  # where it starts then explains a direction, and is no pick
        affirmed = _PLACE.sub("~", affirmed)
    return affirmed


def _without_contrasts(decision: str) -> str:
    """Drop the options that a decision names for contrast, if it asserts one of its own."""
    rest = _CONTRAST.sub(lambda match: match[0] if _OWNED.search(match[0]) else "~", decision)
    kept, named = ({INDEX[mark] for mark in re.findall(_MARK, x)} for x in (rest, decision))
    return rest if kept == named or _ASSERTION.search(rest) else ""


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


def _decision(sketch: str) -> str:
    """Return the part of a sketch that holds the model's decision."""
    if declared := _declaration(sketch):
        return declared
    body, _, last_line = sketch.rpartition("\n")
    if closing := _BARE_LINE.fullmatch(last_line):
        listed = set(_LIST_ITEM.findall(body))
        if not listed or closing[1] in listed:  # else it is merely the list's last item
            return last_line
    return _called_correct(sketch) or sketch


def _called_correct(sketch: str) -> str:
    """Return the options of which a sketch says "is correct", unless it favours others too."""
    correct = [run[0] for run in re.finditer(_RUN, sketch) if _IS_CORRECT.match(sketch, run.end())]
    is_hedged = re.search(_APPROVAL, _IS_CORRECT.sub(" ", sketch))
    return "" if is_hedged else " or ".join(correct)


def _declaration(sketch: str) -> str | None:
    """Return a sketch's last statement of an answer, or else the letter that opens it."""
    statements = _statements(sketch)
    if last := next((x for x in reversed(statements) if not _is_supposed(x)), None):
        is_question = sketch.startswith(("?", ")?"), last.end())
        return None if is_question else _stated(last)
    # Lines written alike that start with different letters are the options, echoed or reviewed.
    alike = _BARE_LINE if _BARE_LINE.match(sketch) else _LIST_ITEM
    if (opening := _OPENING.match(sketch)) and len(set(alike.findall(sketch))) < 2:
        return opening[0]
    if not statements or _called_correct(sketch) or _BARE_LINE.match(sketch.rpartition("\n")[2]):
        return None
    # It states an answer only for a supposed case. That holds if no other is asserted before it.
    before = sketch[: statements[0].start()].rpartition(".")[0]
    asserted = before if _ASSERTION.search(before) else ""
    return " or ".join(filter(None, [asserted, *map(_stated, statements)]))


def _statements(sketch: str) -> list[re.Match[str]]:
    return [x for x in _STATEMENT.finditer(sketch) if re.search(_MARK, _stated(x))]


def _stated(statement: re.Match[str]) -> str:
    return "".join(statement.groups(""))


def _is_supposed(statement: re.Match[str]) -> bool:
    start = statement.start()
    return bool(_SUPPOSITION.search(statement.string, max(0, start - 250), start))


def _commitment(sketch: str) -> str:
    """Return the decision of a reply that was cut. An option that it only discusses is none."""
    finished = match[0] if (match := _FINISHED.match(sketch)) else ""
    is_running_on = not _DECIDED.search(sketch[len(finished) :])
    declared = _declaration(finished if is_running_on else sketch) or ""
    reviews_options = sketch.startswith(declared) and "option" in declared
    if _PLAIN_PICK.fullmatch(declared) and not reviews_options:
        return declared
    return sketch if _FIRST_WORDS.match(sketch) and not _TURNING.search(sketch) else ""
