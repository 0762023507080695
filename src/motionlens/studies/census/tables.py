"""Table 9, the sample to label, and Figure 7: how much instruction data teaches direction."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from motionlens.core.files import atomic, read_json
from motionlens.core.pairs import count_pairs, read_pairs
from motionlens.core.paths import PROVENANCE
from motionlens.report.table import Table
from motionlens.studies.census import agreement
from motionlens.studies.census.judgements import directional_pairs, parse_judgement
from motionlens.studies.census.stages import CensusReport, CountedDataset

_COLUMNS = {
    "matched": "Matched",
    "total": "Total",
    "directional": "Directional QA",
    "judged": "Judged",
    "ratio": "Final Ratio",
}
_WHOLE_NUMBERS = ["files", "total", "matched", "judged", "directional", "unparsed", "estimate"]
_WHOLE_NUMBERS += ["published_total", "published_matched", "published_directional"]
_SHARES = ["ratio", "low", "high", "published_ratio"]
_STAND_INS = "generated stand-ins, not the datasets"


def table9(report: CensusReport) -> Table:
    census = report.census
    rows = [_count(dataset) for dataset in census.datasets]
    long = pd.DataFrame(rows, columns=["dataset", *_WHOLE_NUMBERS, *_SHARES])
    long = long.astype(dict.fromkeys(_WHOLE_NUMBERS, "Int64") | dict.fromkeys(_SHARES, float))
    wide = long[["dataset", *_COLUMNS]].rename(columns=_COLUMNS)
    long = long.round(4)
    long.insert(0, "scale", report.scale)
    long.insert(2, "model_labelled_by", census.judge)

    caption = (
        f"Table 9. Question-answer pairs that need the direction of a motion, at {report.scale} "
        "scale. Matched pairs hold a keyword. Directional QA counts those of the judged matches "
        f"that are model-labelled so{f' by {census.judge}' if census.judge else ''}. "
        "Final Ratio is their share of all pairs, in percent."
    )
    notes = [*report.footnotes(), *(line for row in rows for line in _caveats(row))]
    notes += _unlike_the_papers(census.datasets, rows)
    if stand_ins := [dataset.name for dataset in census.datasets if dataset.stand_in]:
        notes.append(f"{', '.join(stand_ins)}: these are {_STAND_INS}.")
    return Table(caption, wide, long, tuple(notes), decimals=2)


def sample(report: CensusReport, stem: Path) -> None:
    """Write the sample to label. It omits the judge's replies, which could sway the labeller."""
    (dataset,) = report.census.datasets
    pairs = read_pairs(dataset.sample) if dataset.sample else ()
    file, encoding = stem.with_suffix(".csv"), "utf-8-sig"  # Excel needs the byte order mark
    with atomic(file) as scratch, scratch.open("w", encoding=encoding, newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "directional", "question", "answer"])
        writer.writerows([x.id, "", _as_text(x.question), _as_text(x.answer)] for x in pairs)


def figure7(report: CensusReport, stem: Path) -> None:
    census = report.census
    (dataset,) = census.datasets
    if not (dataset.judged and dataset.sample):
        agreement.draw_absence(stem, " ".join(report.footnotes()))
        return
    counts = Counter((bool(x.label), parse_judgement(x.reply)) for x in read_pairs(dataset.judged))
    source = f"{dataset.name}{f' ({_STAND_INS})' if dataset.stand_in else ''}"
    note = (
        f"{counts.total():,} labelled of {count_pairs(dataset.sample):,} sampled keyword matches "
        f"of {source}, at {report.scale} scale. Model-labelled by {census.judge}."
    )
    agreement.draw(stem, counts, note)


def _count(dataset: CountedDataset) -> dict[str, Any]:
    row: dict[str, Any] = {"dataset": dataset.name}
    row |= {f"published_{key}": dataset.published.get(x) for key, x in _COLUMNS.items()}
    if dataset.matches:
        counts = read_json(dataset.matches.with_name(PROVENANCE))
        row |= {"files": len(counts["files"])} | {x: counts[x] for x in ("total", "matched")}
    if dataset.judged:
        judgements = Counter(parse_judgement(pair.reply) for pair in read_pairs(dataset.judged))
        estimate = directional_pairs(judgements, row["matched"])
        row |= {"judged": judgements.total(), "directional": judgements[True]}
        row |= {"unparsed": judgements[None], "estimate": round(estimate.value)}
        row |= {x: 100 * y / row["total"] for x, y in zip(_SHARES, estimate, strict=False)}
    return row


def _unlike_the_papers(datasets: Sequence[CountedDataset], rows: list[dict[str, Any]]) -> list[str]:
    """Say which copies have another number of pairs than the paper counts."""
    return [
        f"{dataset.name}: this copy has {row['total']:,} pairs, and the paper's {published:,.0f}."
        for dataset, row in zip(datasets, rows, strict=True)
        if (published := row["published_total"])
        and row.get("total", published) != published
        and not dataset.stand_in
    ]


def _caveats(row: dict[str, Any]) -> list[str]:
    if "judged" not in row:
        return []
    lines, span = [], f"{row['low']:.2f} to {row['high']:.2f}"
    if row["judged"] < row["matched"]:
        lines.append(f"its ratio is estimated from a random sample of the matches (95%: {span})")
    if row["unparsed"]:
        lines.append(
            f"{row['unparsed']:,} of {row['judged']:,} replies are neither yes nor no. They are "
            f"not counted as directional, so the ratio may be as high as {row['high']:.2f}"
        )
    return [f"{row['dataset']}: {line}." for line in lines]


def _as_text(cell: str) -> str:
    """Quote a cell that a spreadsheet would turn into a formula, number, date or truth value."""
    return f"'{cell}" if re.match(r"[\W\d]|(?:true|false)$|\w+[ -]\d+$", cell, re.I) else cell
