"""The speed benchmark's table."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from motionlens.core.errors import InputError
from motionlens.core.files import read_json
from motionlens.core.provenance import notes_of
from motionlens.report.stage import Report
from motionlens.report.table import Table
from motionlens.studies.speed.settings import FORMAT


def speed(report: Report) -> Table:
    measured = read_json(file := report.noted["laps"])
    if measured["format"] != FORMAT:
        cause = f"its format is {measured['format']}, and this release reads {FORMAT}"
        raise InputError(f"{file}: {cause}")
    timings = pd.DataFrame(measured["laps"]).eval("ratio = baseline_s / ours_s")
    cases = timings.groupby("case", sort=False).agg(
        ours_s=("ours_s", "median"),
        baseline_s=("baseline_s", "median"),
        ratio_low=("ratio", "min"),
        ratio_high=("ratio", "max"),
        ours_peak_mb=("ours_peak_mb", "max"),
        baseline_peak_mb=("baseline_peak_mb", "max"),
    )
    cases.insert(2, "ratio", cases["baseline_s"] / cases["ours_s"])
    caption = "Median seconds, beside plain code with the same results."
    notes = (*_notes(measured), *notes_of(file))
    return Table(caption, cases.reset_index(), timings, notes, decimals=2)


def _notes(measured: dict[str, Any]) -> Iterator[str]:
    yield f"A core renders {measured['clips_a_second']:.0f} clips of 8 frames of 384 px a second."
    yield f"Training reaches {measured['share_of_peak']:.0%} of the matrix-multiply peak."
    if "scaling" in measured:  # an earlier release recorded neither
        few, many = measured["scaling"]
        longer, larger = (many[key] / few[key] for key in ("seconds", "peak_mb"))
        yield (
            f"Evaluating {many['videos']} clips takes {longer:.1f} times as long as "
            f"{few['videos']}, and {larger:.2f} times the memory."
        )
        yield f"Measured on {measured['machine']}."
