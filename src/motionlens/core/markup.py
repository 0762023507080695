"""The marks with which models set their thinking and their answer apart, reduced to one form.

Every pattern is bounded or gives nothing back, so reading takes linear time.
"""

import re

_PART = "<conclusion>"  # opens a reply's last part, which holds its answer unless that is tagged
_THINK = r"(?:think(?:ing)?|thought|reasoning)"
_IN_TAGS = rf"(?:\w{{1,20}}:)?(?:{_THINK}|thoughts|analysis|reflection|scratchpad)(?:_\w{{1,60}})?"
_THINKING_STARTS = (
    rf"[<◁\[]{_THINK}[>▷\]]",
    rf"<{_IN_TAGS}>",
    rf"<\|(?:begin_of_|start_)?{_THINK}(?:_start)?\|>",
    r"<\|channel\|?> ?(?:thought|analysis|commentary)",  # Gemma 4 and gpt-oss
    r"(?-i:\Aanalysis(?=[A-Z]))",  # gpt-oss, from a server that drops special tokens
    r"<unused94>|<\|inner_prefix\|>",  # MedGemma and Apertus
)
_THINKING_ENDS = (
    rf"[<◁\[]/{_THINK}[>▷\]]",
    rf"</{_IN_TAGS}>",
    rf"<\|(?:(?:end_of_|end_|/){_THINK}|{_THINK}_end)\|>",
    r"<channel\|>|<\|channel\|> ?final|assistantfinal|<\|content\|>",
    r"<unused95>|<\|inner_suffix\|>",
    r"\bhere is my response:",  # Granite
)
_THINKING = re.compile(
    rf"(?P<starts>{'|'.join(_THINKING_STARTS)})|{'|'.join(_THINKING_ENDS)}", re.IGNORECASE
)


def _opening(name: str) -> str:
    return rf"<{name}>|\[begin {name}\]|<\|(?:(?:begin_of_|start_){name}|{name}(?:_start)?)\|>"


def _closing(name: str) -> str:
    return rf"</{name}>|\[end {name}\]|<\|(?:(?:end_of_|end_|/){name}|{name}_end)\|>"


_ANSWER = r"(?:final[_ -]?)?answer"
_LAST_PART = r"(?:(?:final )?response|solution|conclusion|output|final)"
_REWRITES = (
    (rf"{_opening(_ANSWER)}|\[answer\]", "<answer>"),
    (rf"{_closing(_ANSWER)}|\[/answer\]", "</answer>"),
    (_opening(_LAST_PART), _PART),
    (_closing(_LAST_PART), "\n"),
    (r"<\|begin_of_box\|>|\\(?:boxed |fbox)\{", r"\\boxed{"),  # the first is GLM's
    (r"<\|end_of_box\|>", "}"),
    (r"<([bipu])>([^<]*+)</\1>", r"\2"),  # HTML, whose names are no options' letters
    (r"<\|\w{1,30}\|>|</s>|<end_of_turn>|<turn\|>", "\n"),
)

BLOCK = re.compile(
    r"""<answer>((?:(?!</?answer>).)*+)(?:</answer>|\Z)|["']answer["']\s?:\s?"([^"]*)""",
    re.IGNORECASE | re.DOTALL,
)
BOX = re.compile(r"\\boxed\{((?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+)\}?", re.IGNORECASE)


def without_thinking(reply: str) -> str:
    """Return what a reply says outside its thinking, with `<answer>` and `\\boxed` as its marks.

    That is the last text that stands outside. It is empty if the thinking has no end.
    """
    answer, start, is_thinking = "", 0, False
    for mark in _THINKING.finditer(reply):
        before = reply[start : mark.start()]
        if not is_thinking and not mark["starts"]:
            answer = ""  # a chat template may supply the opening mark
        elif not is_thinking and before.strip():
            answer = before
        start, is_thinking = mark.end(), bool(mark["starts"])
    if is_thinking:
        return ""
    answer = reply[start:] if reply[start:].strip() else answer
    for pattern, replacement in _REWRITES:
        answer = re.sub(pattern, replacement, answer, flags=re.IGNORECASE)
    return answer.replace(_PART, "\n" if BLOCK.search(answer) else "<answer>")
