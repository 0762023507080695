"""Figures of real clips: samples of RealBench (14), and what models say about a clip (18 to 20)."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure

from motionlens.core.example import read_examples
from motionlens.core.records import read_records
from motionlens.datasets.clips import load_clip
from motionlens.report.filmstrips import draw_filmstrip, draw_sample
from motionlens.report.stage import Report
from motionlens.report.style import figure

_LINE = 0.15  # inches


def figure14(report: Report, stem: Path) -> None:
    """Draw the first example of each benchmark."""
    samples = {x: found[0] for x, file in report.examples.items() if (found := read_examples(file))}
    lines = _wrapped(report.footnotes())
    with figure(stem, 7, 0.2 + 1.35 * len(samples) + _LINE * len(lines)) as canvas:
        for number, (name, example) in enumerate(samples.items(), start=1):
            axes = canvas.add_subplot(len(samples), 1, number)
            draw_sample(axes, name, example, load_clip(example.source))
        _write(canvas, lines)


def descriptions(report: Report, stem: Path) -> None:
    examples = [example for file in report.examples.values() for example in read_examples(file)]
    said = [
        f"{row.label}: {reply.strip()}"
        for row in report.rows
        for file in row.records.values()
        for reply in read_records(file).get("reply", [])
    ]
    lines = _wrapped([*(f"Prompt: {x.question}" for x in examples), *said, *report.footnotes()])
    with figure(stem, 7, 0.2 + 1.1 * len(examples) + _LINE * len(lines)) as canvas:
        for example in examples:
            draw_filmstrip(canvas.subplots(), load_clip(example.source))
        _write(canvas, lines)


def _wrapped(paragraphs: list[str]) -> list[str]:
    printable = ("".join(x if x.isprintable() else " " for x in text) for text in paragraphs)
    return [line for text in printable for line in (*textwrap.wrap(text, 115), "")][:-1]


def _write(canvas: Figure, lines: list[str]) -> None:
    canvas.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8)
