"""Traces on their frames. A rule picks each clip, so nobody chooses the ones that look best."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from motionlens.core.example import Example, read_examples
from motionlens.datasets.clips import load_clip
from motionlens.methods.boxes import Boxes
from motionlens.motion.descriptors import STAT
from motionlens.motion.traces import Tag, Trace, without_unfound
from motionlens.report.stage import Report
from motionlens.report.style import figure
from motionlens.studies.motion_o.drawing import LINE, draw_trace, wrapped, write
from motionlens.studies.motion_o.scores import traces_of
from motionlens.studies.motion_o.tag_matching import paired_tags
from motionlens.training.rewards import score_trace

Rule = Callable[[Example, str], bool]  # of a clip, and the model's trace of it

_FRAMES = 2.2  # inches
_KEY = "The model's boxes are solid, and the true ones dashed. An arrow is a tag, and a dot STAT."


def _true_tags(example: Example) -> list[Tag]:
    return [step for step in Trace.parse(example.answer).steps if isinstance(step, Tag)]


def _rests(example: Example, _: str) -> bool:
    return any(tag.motion and tag.motion.direction == STAT for tag in _true_tags(example))


def _moves(example: Example, said: str) -> bool:
    return not _rests(example, said)


def _rests_and_is_called_still(example: Example, said: str) -> bool:
    pairs = paired_tags(Trace.parse(said), Trace.parse(example.answer))
    return any(ours and ours.direction == true.direction == STAT for ours, true in pairs)


def _turns_back(example: Example, _: str) -> bool:
    names = [tag.name for tag in _true_tags(example)]
    return len(set(names)) < len(names)


def _is_right_but_misplaced(example: Example, said: str) -> bool:
    pairs = paired_tags(Trace.parse(said), Trace.parse(example.answer))
    is_right = all(ours and ours.direction == true.direction for ours, true in pairs)
    return is_right and score_trace(said, json.loads(example.record))["spatial"] < 0.3


_MOVING: dict[str, Rule] = {"whose objects move": _moves}
RULES: dict[str, dict[str, Rule]] = {
    "motion_o_trace": _MOVING,
    "motion_o_figure4": {"with an object at rest": _rests, **_MOVING},
    "motion_o_figureS8": {"where an object at rest is tagged so": _rests_and_is_called_still},
    "motion_o_figureS9": {"whose object turns back": _turns_back},
    "motion_o_figureS10": {"with right directions and an IoU below 0.3": _is_right_but_misplaced},
}


def traces(report: Report, stem: Path) -> None:
    """Draw the last row's trace of the first held-out clip that fits each rule."""
    shown: list[tuple[Example, str, list[str]]] = []
    report = report.model_copy(update={"rows": report.rows[-1:]})  # no notes on the other rows
    notes = [f"{report.scale.capitalize()} scale. {_KEY}", *report.footnotes()]
    for row in report.rows:
        for name in row.records:
            examples, said = read_examples(report.examples[name]), traces_of(row, name)
            if Boxes.mark in row.marks:
                said = {key: without_unfound(text)[0] for key, text in said.items()}
            for title, fits in RULES[report.name].items():
                if example := next((x for x in examples if fits(x, said[x.id])), None):
                    text = said[example.id]
                    shown.append((example, text, _caption(title, row.label, example, text)))
                else:
                    notes.append(f"There is no held-out clip {title}.")
    _draw(stem, shown, wrapped(notes))


def _caption(title: str, label: str, example: Example, said: str) -> list[str]:
    opening = f"The first held-out clip {title}. Question: {example.question}"
    return wrapped([opening, f"{label}: {said}", f"Truth: {example.answer}"])


def _draw(stem: Path, shown: Sequence[tuple[Example, str, list[str]]], notes: list[str]) -> None:
    heights = [_FRAMES + LINE * len(lines) for *_, lines in shown] + [0.2 + LINE * len(notes)]
    with figure(stem, 7, sum(heights)) as canvas:
        *parts, foot = canvas.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        for part, (example, said, lines) in zip(parts, shown, strict=True):
            draw_trace(part, load_clip(example.source), said, example.answer)
            write(part, lines)
        write(foot, notes)
