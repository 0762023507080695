"""V-STaR (arXiv 2503.11495) and TVGBench: benchmarks whose answers are times and boxes.

An Example's record holds the true `span` in seconds, or the true `boxes` by second.
"""

import json
from collections.abc import Iterator
from math import ceil, floor
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from motionlens.core.example import Example
from motionlens.datasets.annotations import Annotation, read_document
from motionlens.datasets.benchmarks.questions import Text
from motionlens.datasets.folder import DatasetFolder
from motionlens.datasets.stgr.prompts import SPAN, TIMES, UNITS

_AS_A_SPAN = f'Answer as "{SPAN}".'
_AS_BOXES = f"Answer as a JSON object from each second to [left,top,right,bottom]; {UNITS}."


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("ends before it starts")
    return span


Seconds = Annotated[float, Field(ge=0, le=86_400)]
Span = Annotated[tuple[Seconds, Seconds], AfterValidator(_in_order)]


class _Box(Annotation):
    timestamp: Seconds
    xmin: float
    ymin: float
    xmax: float
    ymax: float


def _flat(box: Any) -> Any:
    """Unwrap a box, which some copies hold under a key that begins with its second."""
    if isinstance(box, dict) and len(box) == 1:
        ((key, inner),) = box.items()
        return {"timestamp": key.partition("_")[0]} | inner if isinstance(inner, dict) else box
    return box


class _VStar(Annotation):
    vid: Text
    fps: PositiveFloat
    frame_count: PositiveFloat
    width: PositiveFloat
    height: PositiveFloat
    question: Text
    answer: Text
    temporal_question: Text
    spatial_question: Text
    spatial_question_2: Text
    timestamps: Span
    bboxes: list[Annotated[_Box, BeforeValidator(_flat)]] = Field(min_length=1)


def vstar(dataset: DatasetFolder) -> Iterator[Example]:
    """Ask five independent questions on each item. A chain's later step is given the truth."""
    rows = read_document(dataset.annotation("V_STaR_test.json"), list[_VStar])
    for number, row in enumerate(rows):
        (start, end), width, height = row.timestamps, row.width, row.height
        boxes = [
            (x.timestamp, (x.xmin / width, x.ymin / height, x.xmax / width, x.ymax / height))
            for x in row.bboxes
        ]
        seconds = ", ".join(map(str, range(ceil(start), floor(end) + 1) or [round(start)]))
        track = "".join(f"<box>[{','.join(f'{x:.3f}' for x in box)}]</box>" for _, box in boxes)
        length = f"The video lasts {row.frame_count / row.fps:.1f} s."
        every_second = f"Give a box for each of {len(boxes)} whole second(s)."
        its_boxes = f"In that time its boxes are {track}; {UNITS}."
        steps = {
            "what": (row.question, "A person need not be named."),
            "when_1": (row.temporal_question, f"{length} {_AS_A_SPAN}"),
            "where_1": (row.spatial_question, f"Give a box for the seconds {seconds}. {_AS_BOXES}"),
            "where_2": (row.spatial_question_2, f"{every_second} {_AS_BOXES}"),
            "when_2": (row.temporal_question, f"{length} {its_boxes} {_AS_A_SPAN}"),
        }
        record = json.dumps({"span": row.timestamps, "boxes": boxes, "size": (width, height)})
        source, more = dataset.source(f"{row.vid}.mp4"), {"key": str(number), "record": record}
        for task, (question, request) in steps.items():
            asked: dict[str, Any] = more | {"wording": f"{TIMES}{question} {request}"}
            yield Example(row.vid, row.vid, source, task, question, row.answer, **asked)


class _Event(Annotation):
    path: Text
    question: Text
    answer: Annotated[Span, BeforeValidator(lambda x: x.split("-") if isinstance(x, str) else x)]
    duration: PositiveFloat
    start: NonNegativeFloat | None = None
    end: NonNegativeFloat | None = None


def tvgbench(dataset: DatasetFolder) -> Iterator[Example]:
    """Ask when each event happens. Where a row has a window, times count from its start."""
    for number, row in enumerate(read_document(dataset.annotation("tvgbench.json"), list[_Event])):
        video = PurePosixPath(row.path).name
        yield Example(
            scene=video,
            clip=f"{video}@{row.start or 0}-{row.end or 'end'}",
            source=dataset.source(video, start=row.start, end=row.end, origin=row.start),
            task="when",
            question=row.question,
            answer="From <t>{:.1f}</t>s to <t>{:.1f}</t>s".format(*row.answer),
            wording=f"{TIMES}The video lasts {row.duration:.1f} s. "
            f'When does this happen: "{row.question}"? {_AS_A_SPAN}',
            key=str(number),
            record=json.dumps({"span": row.answer}),
        )
