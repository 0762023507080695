"""Video-MME and WorldSense, for Table 2 of Motion-o. Models get neither sound nor subtitles."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from motionlens.core.example import Example
from motionlens.datasets.annotations import ANY_CASE, Annotation, read_document, read_rows
from motionlens.datasets.benchmarks.questions import LETTER_ONLY, Inline, Text
from motionlens.datasets.folder import DatasetFolder


class _Listed(Inline):
    """A question whose options are in a list beside it, and have their letters already."""

    @model_validator(mode="before")
    @classmethod
    def _join(cls, row: Any) -> Any:
        options = isinstance(row, dict) and row.get("options", row.get("candidates"))
        if not (isinstance(options, list) and isinstance(row.get("question"), str)):
            raise ValueError("needs a question and a list of its options")
        lines = (" ".join(str(text).split()) for text in (row["question"], *options))
        return row | {"question": "Question: " + "\n".join(lines)}


class _VideoMme(_Listed):
    video: Text = Field(validation_alias="videoID")
    question_id: Text
    duration: Annotated[Literal["short", "medium", "long"], ANY_CASE]


def video_mme(dataset: DatasetFolder) -> Iterator[Example]:
    for row in read_rows(dataset.annotation("test-*.parquet"), _VideoMme):
        names = [f"{row.video}.mp4", f"{row.video}.mkv"]
        source = dataset.source(next(filter(dataset.named, names), names[0]))
        yield row.example(row.video, source, row.duration, row.question_id, LETTER_ONLY)


class _WorldQuestion(_Listed):
    task_domain: Text


class _WorldVideo(Annotation):
    tasks: dict[str, _WorldQuestion]

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        return {"tasks": {key: value for key, value in row.items() if "task" in key}}


def worldsense(dataset: DatasetFolder) -> Iterator[Example]:
    videos = read_document(dataset.annotation("worldsense_qa.json"), dict[str, _WorldVideo])
    for name, video in videos.items():
        for key, row in video.tasks.items():
            source = dataset.source(f"{name}.mp4")
            yield row.example(name, source, row.task_domain.lower(), key, LETTER_ONLY)
