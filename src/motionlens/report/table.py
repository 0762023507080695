"""A table as CSV, Markdown and LaTeX. Names that come from users stay text in all three."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from motionlens.core.files import write_text

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's \\ they would be its arguments
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


@dataclass(frozen=True)
class Table:
    caption: str
    wide: pd.DataFrame  # in the paper's shape
    long: pd.DataFrame  # one row for each cell, with all that is known about it
    notes: tuple[str, ...] = ()
    decimals: int = 1

    def write(self, stem: Path) -> None:
        write_text(stem.with_suffix(".csv"), as_csv(self.wide.round(self.decimals)))
        write_text(stem.with_suffix(".long.csv"), as_csv(self.long))
        write_text(stem.with_suffix(".md"), self.markdown())
        write_text(stem.with_suffix(".tex"), self.latex())

    def _rows(self) -> list[list[str]]:
        cells = self.wide.round(self.decimals).astype(str).where(self.wide.notna(), "")
        return [list(self.wide.columns), *cells.to_numpy().tolist()]

    def _is_number(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(kind) for kind in self.wide.dtypes]

    def markdown(self) -> str:
        rows = [[as_markdown(cell) for cell in row] for row in self._rows()]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        layout = list(zip(widths, self._is_number(), strict=True))
        rows.insert(1, ["-" * (width - 1) + (":" if right else "-") for width, right in layout])
        lines = [
            " | ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, (width, right) in zip(row, layout, strict=True)
            )
            for row in rows
        ]
        grid = "\n".join(f"| {line} |" for line in lines)
        return "\n\n".join([as_markdown(self.caption), grid, *map(as_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in self._rows())
        columns = "".join("r" if right else "l" for right in self._is_number())
        lines = [
            r"\begin{table}  % needs booktabs",
            rf"\caption{{{_latex(self.caption)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            *(rf"\par {_latex(note)}" for note in self.notes),
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def as_csv(table: pd.DataFrame) -> str:
    def as_text(cell: object) -> object:
        # A spreadsheet would run a cell that begins like a formula.
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]", cell) else cell

    return table.astype(object).map(as_text).to_csv(index=False, lineterminator="\n")


def as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
