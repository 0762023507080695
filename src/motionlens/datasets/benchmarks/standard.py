"""The standard benchmarks of Table 43: MVBench, NExT-QA, Perception Test, EgoSchema and TGIF-QA."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pydantic import Field, NonNegativeFloat, model_validator

from motionlens.core.example import Example
from motionlens.datasets.annotations import Annotation, read_document, read_rows
from motionlens.datasets.benchmarks.questions import Indexed, Options, Text, asked, lettered
from motionlens.datasets.folder import DatasetFolder

# The folder of each subtask's videos, on the main branch of OpenGVLab/MVBench.
MVBENCH_FOLDERS = {
    task: folder
    for folder, tasks in {
        "Charades_v1_480": "action_sequence action_prediction object_interaction",
        "sta_video": "action_localization",
        "frames_fps3_hq": "episodic_reasoning",
        "ssv2_video": "action_antonym",
        "nturgbd": "fine_grained_pose",
        "video_validation": "moving_direction moving_count moving_attribute object_existence "
        "counterfactual_inference",
        "perception/videos": "action_count object_shuffle state_change character_order",
        "Moments_in_Time_Raw/videos": "fine_grained_action",
        "FunQA_test/test": "unexpected_action",
        "scene_qa/video": "scene_transition",
        "vlnqa": "egocentric_navigation",
    }.items()
    for task in tasks.split()
}


class _MVBench(Annotation):
    video: Text
    question: Text
    candidates: Options
    answer: Text
    start: NonNegativeFloat | None = None
    end: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _has_its_answer(self) -> Self:
        if self.answer not in self.candidates:
            raise ValueError(f"answer {self.answer!r} is not among the candidates")
        return self


def mvbench(dataset: DatasetFolder) -> Iterator[Example]:
    for task, folder in MVBENCH_FOLDERS.items():
        rows = read_document(dataset.annotation(f"{task}.json"), list[_MVBench])
        for number, row in enumerate(rows):
            video = f"{folder}/{row.video}"
            source = dataset.source(video, start=row.start, end=row.end, fps=3)
            options = lettered(row.candidates, "({}) {}")
            wording = f"Question: {row.question}\nOptions:\n{options}\nOnly give the best option."
            more = {"key": str(number), "wording": wording}
            example = asked(video, source, task, row.question, row.candidates, row.answer, **more)
            yield replace(example, clip=f"{video}@{row.start or 0}-{row.end or 'end'}")


class _NextQa(Annotation):
    video: Text
    question: Text
    answer: int = Field(ge=0, le=4)
    qid: Text
    type: Text
    a0: Text
    a1: Text
    a2: Text
    a3: Text
    a4: Text


def nextqa(dataset: DatasetFolder) -> Iterator[Example]:
    for row in read_rows(dataset.annotation("test.csv"), _NextQa):
        options = row.a0, row.a1, row.a2, row.a3, row.a4
        source, answer = dataset.source(f"{row.video}.mp4"), options[row.answer]
        yield asked(row.video, source, row.type, row.question, options, answer, key=row.qid)


class _Perception(Indexed):
    video_name: Text
    answer: int = Field(ge=0, validation_alias="answer_id")


def perception_test(dataset: DatasetFolder) -> Iterator[Example]:
    rows = read_rows(dataset.annotation("mc_question_val/*.parquet"), _Perception)
    for number, row in enumerate(rows):
        video, key = row.video_name, str(number)
        source = dataset.source(f"{video}.mp4")
        yield asked(video, source, "choice", row.question, row.options, row.right, key=key)


class _EgoSchema(Indexed):
    video_idx: Text
    options: Options = Field(validation_alias="option")


def egoschema(dataset: DatasetFolder) -> Iterator[Example]:
    """Read the 500 questions whose answers are public."""
    for row in read_rows(dataset.annotation("Subset/*.parquet"), _EgoSchema):
        options = [re.sub(r"^[A-E]\.\s+", "", option) for option in row.options]
        source = dataset.source(f"{row.video_idx}.mp4")
        yield asked(row.video_idx, source, "choice", row.question, options, options[row.answer])


class _Tgif(Annotation):
    gif_name: Text
    question: Text
    answer: int = Field(ge=0, le=4)
    vid_id: Text
    a1: Text
    a2: Text
    a3: Text
    a4: Text
    a5: Text


def tgif_qa(dataset: DatasetFolder) -> Iterator[Example]:
    """Read the two multiple-choice tasks. The paper does not say which of the four it used."""
    for task in "action", "transition":
        for row in read_rows(dataset.annotation(f"Test_{task}_question.csv"), _Tgif):
            options = row.a1, row.a2, row.a3, row.a4, row.a5
            source, answer = dataset.source(f"{row.gif_name}.gif"), options[row.answer]
            yield asked(row.gif_name, source, task, row.question, options, answer, key=row.vid_id)
