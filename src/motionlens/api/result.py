"""What a command gives: text for a terminal, facts for a script, and tables for a notebook."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The result of `evaluate`, `diagnose` or `repair`. It shows itself in a notebook.

    Attributes:
        text: What the command of the same name prints.
        summary: What that command prints with `--json`, as a dict.
        verdict: The finding, in one sentence.
        table: A DataFrame with a row for each measure and model.
        records: A DataFrame with a row for each reply.
        page: The HTML report of a diagnosis, or else `None`.
        output: The path of the result's folder, or of a diagnosis's report.
    """

    text: str
    summary: dict[str, Any]
    verdict: str = ""
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    records: pd.DataFrame = field(default_factory=pd.DataFrame)
    page: str | None = None

    @property
    def output(self) -> Path:
        """The folder of its files, or a diagnosis's report."""
        return Path(self.summary["output"])

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        if self.page:
            style = "width: 100%; height: 52rem; border: 0"
            return f'<iframe sandbox style="{style}" srcdoc="{escape(self.page)}"></iframe>'
        rest = self.text.removeprefix(self.verdict).strip()
        return f"<p><b>{escape(self.verdict)}</b></p><pre>{escape(rest)}</pre>"
