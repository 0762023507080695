"""Figures 8 and 15 to 17: the visual and the text prompts, as a model is shown them."""

import textwrap
from pathlib import Path

from motionlens.core.example import read_examples
from motionlens.core.modirect import EDGES, PROMPTS, scaffold
from motionlens.datasets.clips import load_clip
from motionlens.report.filmstrips import draw_filmstrip
from motionlens.report.stage import Report
from motionlens.report.style import figure

PROMPT_OF = dict(zip(("figure15", "figure16", "figure17"), PROMPTS, strict=True))


def figure8(report: Report, stem: Path) -> None:
    with figure(stem, 7, 2.6) as canvas:
        for axes, (edges, file) in zip(canvas.subplots(1, 3), report.examples.items(), strict=True):
            axes.imshow(load_clip(read_examples(file)[0].source).frames[0])
            axes.set(title=EDGES[edges], xticks=[], yticks=[])
            axes.spines[:].set_visible(True)


def text_prompt(report: Report, stem: Path) -> None:
    prompt, examples = PROMPT_OF[report.name], read_examples(report.examples["plain"])
    example = next(x for x in examples if x.task == scaffold("plain", prompt))
    lines = [line for text in example.text.splitlines() for line in textwrap.wrap(text, 62)]
    clip = load_clip(example.source)
    with figure(stem, 3.6, 0.4 + 3.4 / len(clip.frames) + 0.14 * len(lines)) as canvas:
        draw_filmstrip(axes := canvas.subplots(), clip)
        axes.set_title(f"{prompt} prompt", loc="left", fontweight="bold")
        canvas.supxlabel("\n".join(lines), x=0.02, ha="left", fontsize=7.5)
