"""GSPO's reward as it trains."""

from itertools import cycle
from pathlib import Path

import pandas as pd

from motionlens.core.files import read_json
from motionlens.report.stage import Report
from motionlens.report.style import COLOURS, figure


def rewards(report: Report, stem: Path) -> None:
    """Plot each run's reward under its first seed, less the grounding term, which differs."""
    with figure(stem, 3.4, 3.4) as canvas:
        axes = canvas.subplots()
        for row, colour in zip(report.rows[2:], cycle(COLOURS[1:]), strict=False):
            logs = pd.DataFrame(read_json(row.adapter / "losses.json") if row.adapter else [])
            if "reward" in logs:
                terms = logs.set_index("step").filter(regex=r"^rewards/(?!grounding).*/mean$")
                total = terms.astype(float).dropna(how="all").sum(axis=1)
                window = total.rolling(max(2, len(total) // 5), min_periods=2, center=True)
                mean, margin = window.mean(), 1.96 * window.sem()
                axes.plot(total, ".", color=colour, alpha=0.4, markersize=3)
                axes.plot(mean, color=colour, label=row.label.partition(" w/ ")[2])
                low, high = mean - margin, mean + margin
                axes.fill_between(total.index, low, high, color=colour, alpha=0.2, lw=0)
        axes.set_xlabel(f"Update of the first seed's run,\nat {report.scale} scale")
        axes.set_ylabel("Training reward less grounding,\nrunning mean and 95% interval")
        canvas.legend(loc="outside upper center", fontsize=8)
