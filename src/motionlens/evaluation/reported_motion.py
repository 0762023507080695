"""Reading what an answer in English says of motion: that something moves, which way, or neither.

The vocabulary is closed. What it does not cover is left unknown, and is never taken for rest.
"""

import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import NamedTuple

from motionlens.core.choices import parse_choice

_PAIRS = [
    ("left", "right"),
    ("up", "down"),
    ("closer", "away"),
    ("forward", "backward"),
    ("clockwise", "counterclockwise"),
]
OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}


class Reported(NamedTuple):
    moves: bool | None = None  # None if the answer does not say
    ways: frozenset[str] = frozenset()  # of OPPOSITES
    denied: frozenset[str] = frozenset()  # the ways that a "no" rules out
    is_reversible: bool = False  # a "yes" to a motion that its reversal has too
    could_rest: bool = True  # False if every option on offer is a motion


_SIDE = r"(?:left|right|top|bottom|up|down)"
_CORNER = rf"(?:(?:upper|lower|far) |{_SIDE} )?{_SIDE}"
_REWRITES = (
    (r"n['\u2019]t\b", " not"),
    (r"[*_`\"()\[\]{}-]|\\boxed|\\text", " "),
    (r"[^\S\n]+", " "),
    (r"\b(north|south)(?=east|west)", r"\1 "),
    (r"\b(left|right|up|down|north|south|east|west)wards?\b", r"\1"),
    (r"\b(forward|backward)s\b", r"\1"),
    (r"\b(?:anti|counter) ?clockwise\b", "counterclockwise"),
    # Places, things and idioms that have the name of a direction.
    (rf"\b(?:from|at|on|in|near) (?:the |its |her |his )?{_CORNER}\b(?! direction)", ""),
    (rf"\b{_SIDE}(?: side| edge)? to (?=(?:the )?{_SIDE}\b)", ""),
    (r"\b(?:left|right) (?=(?:hand|arm|leg|foot|eye|one|now|there|here|next|lane)s?\b)", ""),
    (r"\b(?:up|down) (?:the|a) (?:street|road|path|hall\w*|corridor|sidewalk|aisle)\b", ""),
    (
        rf"\b(fac|look|point)(\w{{0,3}}) (?:to(?:wards?)? the )?(?:{_CORNER}|forward|away)\b",
        r"\1\2",
    ),
    (r"\b(sitting|lying|upside|close) (?:down|up)\b", r"\1"),
    (r"\b(?:what|nothing) is going on\b", ""),
    (r"\b(?:the|a|wearing|in h(?:er|is)) (?!stand|sitt)\w{2,12}ing(?= \w)", ""),
    (r"\b(?:the|her|his|its|some|green) (?:steps|leaves|waves|pan|slide|swing|cross|exit)\b", ""),
    (r"\b(?:pedestrian|zebra|level) crossing\b|\bmid \w+|\btime (?:passes|goes (?:by|on))\b", ""),
    (r"\b(?:moving|going|stepping) through the (?:frames|video|clip)\b", ""),
    (rf"\bwith (?:her|his|its|their) \w+ \w+ed\b(?: (?:to the )?{_SIDE}\b)?", ""),  # a posture
    (r"\b(?:stopped moving|(?:motion|movement) is absent)\b", "stopped"),
    (r"\bbut\b", ";"),
    (r"\bstill (?=\w+ing\b|image|frame|photo|picture|on\b|there\b)", ""),
    (r"\bapproach(?:es|ing)?\b|\btowards? (?:the )?(?:camera|viewer|us)\b", "moves closer"),
    (r"\bzoom(?:s|ed|ing)? in\b", "zooms closer"),
    (r"\bzoom(?:s|ed|ing)? out\b", "zooms away"),
    (r"^ ?(?:straight )?ahead\b", "forward"),
    (r"\breced(?:e|es|ing)\b", "moves away"),
    (r"\b(?:ris(?:e|es|ing)|ascend(?:s|ing)?|(?:stands|gets|getting) up)\b", "lifts up"),
    (r"\b(?:fall(?:s|ing)?|descend(?:s|ing)?|sits down)\b", "drops down"),
    (r"\b(?:top|upper|north)\b", "up"),
    (r"\b(?:bottom|lower|south)\b", "down"),
    (r"\beast\b", "right"),
    (r"\bwest\b", "left"),
    (r"\b(?:farther|further) away\b|\bfarther\b", "away"),
)
_ENDING = r"(?:e|es|s|ed|ing|[a-z]ing)?"
_TRAVEL = (  # each is the same verb when its clip is reversed
    rf"(?:(?:mov|walk|run|jog|roll|slid|drift|driv|rid|fly|swim|travel|spin|rotat|danc|wav|swing"
    rf"|sway|bounc|pan|zoom|glid|crawl|shak){_ENDING}|flies"
    r"|(?:there(?: is)?|in|shows)(?: (?:a|any|some|slight|clear|visible)){0,2} (?:motion|movement))"
)
_MOTION = re.compile(
    rf"\b(?:{_TRAVEL}|(?:go|com|turn|shift|jump|climb|lift|drop|rais|throw|step|cross|pass|enter"
    rf"|leav|exit|tilt|accelerat|stroll|strid|march|sprint|wander|proceed|advanc|retreat|hop"
    rf"|leap|skat|nod){_ENDING}|head(?:s|ed|ing)|went|ran|flew|fell"
    r"|(?:open|clos|fill|empty|grow|shrink)ing|opens|closes)\b"
)
# A whole answer that gives a motion's path or pace, and no direction that could turn round.
_MANNER = re.compile(
    r" ?(?:(?:very )?(?:slow(?:ly)?|fast|quickly)|sideways|diagonally|back(?: and forth)?"
    r"|in (?:a circle|circles)|towards? the \w+) ?"
)
_WAY = re.compile(rf"\b(?:{'|'.join(OPPOSITES)})\b")
_COURSE = re.compile(r"\b(?:direction|motion|movement)\b")
_RESTLESS = re.compile(r"\bnot (?:standing )?(?:still|stationary|static|at rest)\b")
_REST = re.compile(
    r"\b(?:still|stationary|static|motionless|immobile|unmoving|frozen|parked|stopped|at rest"
    r"|in place|stays put|stand(?:s|ing)|sit(?:s|ting)|nowhere)\b"
)
_NO_MOTION = re.compile(
    r"\b(?:not|no|never|nothing|without)(?: (?:appears?|seems?|to|be|is|any|one|visible|visibly"
    r"|apparent|noticeable|really|actually|show|see|longer)){0,4}"
    r" (?:mov(?:e|es|ed|ing|ement)|motion)"
    r"(?: at all| anywhere| in any direction| (?:in|throughout) (?:the|this|these) \w+)?"
    r"(?: (?:is )?(?:detected|visible|seen))? ?$"
    r"|^ ?(?:none|neither|no direction)(?: way)? ?$"
)
_DENIAL = re.compile(r"\b(?:not|no|never|neither|nor|nothing|without|rather than|instead of)\b")
_DOUBT = re.compile(
    r"\b(?:cannot|can not|ca not|unable|unclear|unsure|not sure|whether|if|might|may|could|would"
    r"|maybe|perhaps|(?:hard|difficult|impossible) to|not know|almost|nearly|mostly"
    r"|which (?:way|direction)|in which|(?:about|ready|waiting) to)\b|\?"
)
_SETTING = re.compile(r"\b(?:camera|background)\b")
_AT_REST = r"(?:stand|sitt|ly|wear|hold|fac|look|point|stay|remain|rest|noth|anyth|someth|build)ing"
_ACTION = re.compile(rf"\b(?!{_AT_REST}\b)\w{{2,20}}ing\b")
_STATES = (
    r"(?:is|was|has|does|its|his|this|as|perhaps|dressed|positioned|located|seated|frozen|parked"
    r"|stopped|unchanged|(?:stand|sit|lie|wear|hold|face|look|point|stay|remain|rest|seem|appear"
    r"|show|keep|maintain|contain|depict|wait|smile)(?:s|e?d))"
)
_DEED = re.compile(  # a verb that the vocabulary lacks, which may be a motion
    rf"^ ?(?:(?:s?he|it|(?:the|an?|her|his|its) \w+) )?(?:\w+ly )?(?!{_STATES}\b)\w{{2,20}}"
    r"(?:(?<![su])s|ed)\b(?! (?:is|are|do|show|look|remain|stay)\b)"
)
_OF_LIMB = re.compile(r"\bwhich (?:hand|arm|leg|foot|eye)\b")
_OF_PLACE = re.compile(
    r"\b(?:fac(?:e|es|ing)|look(?:s|ing)?|point(?:s|ing)?|side|hand|where|located)\b"
)
_SENTENCE = re.compile(r"[^.!?;\n]+\??")
_CLAUSE = re.compile(r"[,:]|\b(?:and|while|then|as|because|although|with)\b")

_LABEL = re.compile(r"(?<!\w)\(?([A-Za-z])[.):]\s")
_YES_OR_NO = re.compile(
    r"\W{0,4}(?:(?P<yes>yes|yeah|true)\b|(?:no|false)\b(?! (?!(?:s?he|it|they?|there)\b)\w))",
    re.IGNORECASE,
)
_CLOSED = re.compile(r"\b(?:is|are|was|were|does|do|did|has|have)\b.*")
_COMPOUND = re.compile(r"\b(?:or|who|which|that (?:are|\w+s))\b")  # a yes may be to either part
_ONLY_TRAVELS = re.compile(rf"\b{_TRAVEL}(?: at all| in (?:the|this) (?:video|clip|scene))? ?$")
_SHORT = 4  # words: a direction in so few, as in "to the top left", needs no verb


def reported_motion(question: str, answer: str) -> Reported:
    """Read an answer in its own words, a yes or a no, or the letter of one of the options."""
    stem, options = _split(question)
    if options and (picked := parse_choice(answer, options)) is not None:
        found = _read(stem, options[picked])
        if not found.moves and _in_words(stem, answer).moves:
            return Reported()  # its words may contradict its option, or only discuss the others
        return found._replace(could_rest=not all(_read(stem, x).moves for x in options))
    return _read(stem, answer)


def _split(question: str) -> tuple[str, list[str]]:
    """Split a question into its stem and the options that it letters from A, if it has any."""
    labels = list[re.Match[str]]()
    for label in _LABEL.finditer(question):
        if label[1].upper() == ascii_uppercase[len(labels) : len(labels) + 1]:
            labels.append(label)
    ends = [*(label.start() for label in labels[1:]), len(question)]
    texts = (question[label.end() : end] for label, end in zip(labels, ends, strict=False))
    options = [
        re.split(r"[\n?]|\. ", text.strip())[0].removesuffix(" or").strip(" ,;.") for text in texts
    ]
    if len(options) < 2 or not all(options):
        return question, []
    return question[: labels[0].start()], options


def _read(question: str, answer: str) -> Reported:
    if not (short := _YES_OR_NO.match(answer)):
        return _in_words(question, answer)
    said = _yes_or_no(question, bool(short["yes"]))
    explained = _in_words(question, answer[short.end() :])
    if explained.moves and (explained.ways or not said.moves):
        return explained._replace(denied=said.denied, is_reversible=False)
    if explained.moves is False:
        return Reported() if said.moves else said._replace(moves=False)
    return said


def _yes_or_no(question: str, is_yes: bool) -> Reported:
    """Read a yes as the question's own statement, and a no as its denial."""
    sentences = _SENTENCE.findall(question) or [""]
    sentence = next((x for x in sentences if x.endswith("?")), sentences[0])
    text = asked[0] if (asked := _CLOSED.search(_plain(sentence).rstrip("?"))) else ""
    if _DENIAL.search(text) or _COMPOUND.search(text):
        return Reported()
    stated = _in_words(question, text)
    is_general = bool(_ONLY_TRAVELS.search(text)) and not stated.ways
    if stated.moves is False and re.search(r"\b(?:stand|sitt)ing ?$", text):
        return Reported()  # which asks about a posture
    if is_yes:
        return stated._replace(is_reversible=is_general)
    if stated.moves is False:
        return Reported(moves=True, is_reversible=True)
    return Reported(moves=False) if is_general else Reported(denied=stated.ways)


def _in_words(question: str, answer: str) -> Reported:
    """Read an answer clause by clause. One motion outweighs any rest."""
    clauses = [_clause(question.lower(), x) for x in _clauses(_plain(answer))]
    said = [clause for clause in clauses if clause is not None]
    ways = frozenset[str]().union(*(clause.ways for clause in said))
    if any(clause.moves for clause in said):
        # One who walks forward to the left goes left.
        return Reported(moves=True, ways=ways - {"forward", "backward"} or ways)
    return Reported(moves=False) if {clause.moves for clause in said} == {False} else Reported()


def _clauses(text: str) -> Iterator[str]:
    """Yield the clauses, with "?" for those in doubt, and without the rest of a denied list."""
    for sentence in _SENTENCE.findall(text):
        if doubt := _DOUBT.search(sentence):
            yield "?"
        is_denying = False  # as in "not left, right or up"
        for clause in _CLAUSE.split(sentence[: doubt.start()] if doubt else sentence):
            if not is_denying or _MOTION.search(clause) or _REST.search(clause):
                is_denying = bool(_DENIAL.search(clause))
                yield clause


def _clause(question: str, clause: str) -> Reported | None:
    """Read one clause. Return None if it is about something other than motion."""
    stated = _DENIAL.split(clause)[0]
    ways = frozenset(_WAY.findall(stated))
    if _MOTION.search(stated) or _RESTLESS.search(clause):
        return Reported(moves=True, ways=ways)
    rests = _REST.search(stated) or _NO_MOTION.search(clause)
    asks_place = _OF_PLACE.search(question) and not _MOTION.search(question)
    if _MANNER.fullmatch(stated) and _MOTION.search(question):
        return Reported(moves=True, ways=ways)
    is_bare = len(stated.split()) <= _SHORT and not _ACTION.search(stated)
    if ways and (is_bare or _COURSE.search(stated)) and not (rests or asks_place):
        return Reported() if _OF_LIMB.search(question) else Reported(moves=True, ways=ways)
    if ways or clause == "?" or _ACTION.search(stated) or (_DEED.search(stated) and not rests):
        return Reported()
    is_of_setting = _SETTING.search(clause) and not _SETTING.search(question)
    return Reported(moves=False) if rests and not is_of_setting else None


def _plain(text: str) -> str:
    text = text.lower()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
