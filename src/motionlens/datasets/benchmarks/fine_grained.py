"""The fine-grained benchmarks of Table 43: TempCompass, Vinoground, FAVOR-Bench and MotionBench."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from motionlens.core.example import Example
from motionlens.datasets.annotations import ANY_CASE, Annotation, read_document, read_rows
from motionlens.datasets.benchmarks.questions import LETTER_ONLY, Inline, Options, Text, asked
from motionlens.datasets.folder import DatasetFolder


class _YesNo(Annotation):
    question: Text
    answer: Annotated[Literal["yes", "no"], ANY_CASE]

    def example(self, video: str, source: Any, task: str, key: str, request: str) -> Example:
        more = {"key": key, "lettered": False, "wording": f"{self.question}\n{request}"}
        return asked(video, source, task, self.question, ("Yes", "No"), self.answer.title(), **more)


def tempcompass(dataset: DatasetFolder) -> Iterator[Example]:
    """Read the three formats with closed answers. Like the paper, we leave out captioning."""
    best = "Please directly give the best option:"
    formats: dict[str, tuple[Any, str]] = {
        "multi-choice": (dict[str, dict[str, list[Inline]]], best),
        "caption_matching": (dict[str, dict[str, list[Inline]]], best),
        "yes_no": (dict[str, dict[str, list[_YesNo]]], "Please answer yes or no:"),
    }
    for task, (shape, request) in formats.items():
        videos = read_document(dataset.annotation(f"{task}.json"), shape)
        for video, dimensions in videos.items():
            source = dataset.source(f"{video}.mp4")
            for dimension, rows in dimensions.items():
                for number, row in enumerate(rows):
                    example = row.example(video, source, task, f"{dimension}-{number}", request)
                    # A video's reversed and joined versions are the same footage.
                    yield replace(example, scene=video.partition("_")[0])


class _Vinoground(Annotation):
    idx: str = Field(pattern=r"^\d+_(pos|neg)$")
    video_name: Text
    question: Text
    GT: Literal["A", "B"]


def vinoground(dataset: DatasetFolder) -> Iterator[Example]:
    """Read each pair of videos as a scene, with the four questions that its group score needs."""
    for task in "text", "video":
        file = dataset.annotation(f"vinoground_{task}score.json")
        for row in read_document(file, list[_Vinoground]):
            source = dataset.source("/".join(Path(row.video_name).parts[-2:]))
            more = {"key": row.idx, "wording": f"{row.question}\nPlease only output one character."}
            # The options stand within the question's prose, so only their letters can be read.
            example = asked(row.video_name, source, task, row.question, "AB", row.GT, **more)
            yield replace(example, scene=row.idx.partition("_")[0])


class _FavorQuestion(Annotation):
    question: Text
    options: Options
    correct_answer: Text
    task_type: Text

    @model_validator(mode="after")
    def _has_its_answer(self) -> Self:
        if self.correct_answer not in self.options:
            raise ValueError(f"correct_answer {self.correct_answer!r} is not among the options")
        return self


class _FavorVideo(Annotation):
    video_name: Text
    questions: list[_FavorQuestion]


def favor(dataset: DatasetFolder) -> Iterator[Example]:
    """Ask as FAVOR-Bench's prompt does: the options have no letters, and the reply repeats one."""
    for video in read_document(dataset.annotation("video_perspective.json"), list[_FavorVideo]):
        name = video.video_name.removesuffix(".mp4")
        for number, row in enumerate(video.questions):
            wording = f"{row.question}\nReply with exactly one of these options: {row.options}"
            more = {"key": str(number), "lettered": False, "wording": wording}
            source, answer = dataset.source(f"{name}.mp4"), row.correct_answer
            yield asked(name, source, row.task_type, row.question, row.options, answer, **more)


class _MotionVideo(Annotation):
    video_path: Text
    question_type: Text
    qa: list[Inline]

    @field_validator("qa", mode="before")
    @classmethod
    def _without_the_hidden_half(cls, rows: Any) -> Any:
        if not isinstance(rows, list):
            return rows
        return [row for row in rows if not (isinstance(row, dict) and row.get("answer") == "NA")]


def motionbench(dataset: DatasetFolder) -> Iterator[Example]:
    """Read the half whose answers are public."""
    videos = read_rows(dataset.annotation("video_info.meta.jsonl"), _MotionVideo)
    for line, video in enumerate(videos):
        for number, row in enumerate(video.qa):
            source, key = dataset.source(video.video_path), f"{line}-{number}"
            yield row.example(video.video_path, source, video.question_type, key, LETTER_ONLY)
