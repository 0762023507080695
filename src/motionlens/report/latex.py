"""Writing a table as LaTeX that can be pasted into a paper. It needs booktabs and graphicx."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the \\ that ends a row, these would be read as its arguments.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    # pdfLaTeX knows these only as mathematics.
    "\N{MINUS SIGN}": "$-$",
    "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    "\N{GREEK CAPITAL LETTER DELTA}": r"$\Delta$",
    "\N{GREEK SMALL LETTER KAPPA}": r"$\kappa$",
    "\N{GREEK SMALL LETTER LAMDA}": r"$\lambda$",
}
_PAPERS_NUMBER = re.compile(r"^Table S?\d+\. ")  # LaTeX numbers a table itself
_LEVELS = (0.05, 0.01)  # a p-value below the first earns one mark, and below both two
_AT_MOST_THE_LINE = r"\ifdim\width>\linewidth\linewidth\else\width\fi"


class Cell(NamedTuple):
    """A cell's text, whether it is its column's best, and its test against its parent row."""

    text: str
    is_best: bool = False
    p_value: float = float("nan")
    is_gain: bool = True


def latex_table(
    name: str,
    caption: str,
    rows: Sequence[Sequence[Cell]],
    is_number: Sequence[bool],
    notes: Sequence[str],
) -> str:
    """Return a `table` environment.

    Args:
        name: The table's name, which gives its label `tab:NAME`.
        caption: The caption. A leading "Table 1." is left out.
        rows: The header, and then the rows.
        is_number: For each column, whether it holds numbers.
        notes: The notes. Each is printed up to its first full stop, and kept whole in a comment.
    """
    header, *body = (" & ".join(map(_cell, row)) + r" \\" for row in rows)
    alignment = "".join("r" if right else "l" for right in is_number)
    printed = " ".join([*_legend(rows), *(escape(_first_sentence(note)) for note in notes)])
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape(_PAPERS_NUMBER.sub('', caption))}}}",
        rf"\label{{tab:{re.sub(r'[^A-Za-z0-9]+', '-', name)}}}",
        r"\smallskip",
        rf"\resizebox{{{_AT_MOST_THE_LINE}}}{{!}}{{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        *([rf"\par\smallskip{{\footnotesize\raggedright {printed}\par}}"] if printed else []),
        *(f"% {_one_line(note)}" for note in notes if note != _first_sentence(note)),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    """Return LaTeX that prints a text as it is, on one line."""
    return "".join(_SPECIAL.get(character, character) for character in _one_line(text))


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", text)


def _first_sentence(note: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z])", note, maxsplit=1)[0]


def _marks(cell: Cell) -> str:
    return sum(cell.p_value < level for level in _LEVELS) * ("*" if cell.is_gain else r"\dagger")


def _cell(cell: Cell) -> str:
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.is_best else escape(cell.text)
    # The marks take no width, so that a column's digits stay aligned.
    return rf"{text}\rlap{{$^{{{marks}}}$}}" if (marks := _marks(cell)) else text


def _legend(rows: Sequence[Sequence[Cell]]) -> list[str]:
    cells = [cell for row in rows for cell in row]
    legend = ["The best of each column is in bold."] if any(x.is_best for x in cells) else []
    if any(map(_marks, cells)):
        legend.append(
            r"$^{*}$Above and $^{\dagger}$below the row that it builds on, by a paired test, "
            rf"with $p<{_LEVELS[0]}$; doubled, with $p<{_LEVELS[1]}$."
        )
    return legend
