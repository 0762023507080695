"""A few generated clips or texts in each public dataset's layout, for the smoke scale and tests."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from motionlens.core.files import write_json, write_text
from motionlens.datasets.benchmarks.standard import MVBENCH_FOLDERS
from motionlens.video.encode import write_video

_WAYS = ("left", "right")
_QUESTION = "Which way does the bar go?"
_FIVE = [*_WAYS, "up", "down", "nowhere"]
_TALK = [  # the first three hold a keyword, and the first needs a direction
    (_QUESTION, "It slides to the left."),
    ("Is that right?", "Yes, the bar is dark."),
    ("How is it filmed?", "In a CLOSE-UP."),
    ("What is shown?", "An upright bar in bright light."),
    ("What colour is the ground?", "Grey."),
]


def walk(way: str, frames: int = 16) -> np.ndarray:
    """An upright bar crosses the frame."""
    clip = np.full((frames, 48, 96, 3), 200, np.uint8)
    for frame, x in zip(clip, np.linspace(2, 86, frames).astype(int), strict=True):
        frame[12:36, x : x + 8] = 30
    return clip[::-1] if way == "left" else clip


def _videos(folder: Path, pattern: str) -> Iterable[tuple[int, str]]:
    """Write a video for each way, and yield its index and its way."""
    for index, way in enumerate(_WAYS):
        write_video(folder / pattern.format(way), walk(way), fps=8)
        yield index, way


def _table(file: Path, rows: list[dict[str, Any]], separator: str = ",") -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(file)
    else:
        pd.DataFrame(rows).to_csv(file, sep=separator, index=False)


def _ssv2(folder: Path) -> None:
    rows = [
        {"id": way, "template": f"Pushing [something] from {_WAYS[1 - index]} to {way}"}
        for index, way in _videos(folder, "20bn-something-something-v2/{}.webm")
    ]
    other = {"id": "unused", "template": "Tearing [something] into two pieces"}
    write_json(folder / "labels/validation.json", [*rows, other])


def _kth(folder: Path) -> None:
    lines = ["person01_boxing_d1\t\tframes\t1-40"]
    for name, ways in ("person01_walking_d1", _WAYS), ("person02_running_d1", _WAYS[::-1]):
        pause = np.full_like(walk("left")[:8], 200)
        frames = np.concatenate([walk(ways[0]), pause, walk(ways[1])])
        write_video(folder / f"{name}_uncomp.avi", frames, fps=25)
        lines.append(f"{name}\t\tframes\t1-16, 25-40")
    write_text(folder / "00sequences.txt", "\r\n".join(lines))


def _tomato(folder: Path) -> None:
    question = {"question": _QUESTION, "options": _FIVE[:3], "demonstration_type": "object"}
    videos = _videos(folder, "videos/object/{}.mp4")
    rows = {index: question | {"answer": index, "key": way} for index, way in videos}
    write_json(folder / "direction.json", rows)


def _walkers(folder: Path) -> None:
    pause = np.full_like(walk("left")[:4], 200)
    frames = np.concatenate([walk("left", 32), pause, walk("right", 32)])
    write_video(folder / "vtest.avi", frames, fps=10)


def _mvbench(folder: Path) -> None:
    question = {"question": _QUESTION, "candidates": _FIVE[:3], "answer": "left"}
    for task, place in MVBENCH_FOLDERS.items():
        video = folder / "video" / place / ("left" if "frames" in place else "left.mp4")
        if "frames" in place:
            video.mkdir(parents=True)
            for number, frame in enumerate(walk("left"), start=1):
                Image.fromarray(frame).save(video / f"{number:05}.jpg")
        elif not video.exists():
            write_video(video, walk("left"), fps=8)
        span = {"start": 0.5, "end": 1.5} if place.startswith(("Charades", "sta", "frames")) else {}
        write_json(folder / "json" / f"{task}.json", [question | span | {"video": video.name}])


def _nextqa(folder: Path) -> None:
    question = {"question": _QUESTION, "qid": 0, "type": "TN"}
    question |= {f"a{index}": option for index, option in enumerate(_FIVE)}
    videos = _videos(folder, "NExTVideo/{}.mp4")
    _table(folder / "test.csv", [question | {"video": way, "answer": x} for x, way in videos])


def _perception_test(folder: Path) -> None:
    rows = [
        {"video_name": way, "question": _QUESTION, "options": _FIVE[:3], "answer_id": str(index)}
        for index, way in _videos(folder, "videos/{}.mp4")
    ]
    _table(folder / "mc_question_val/validation-00000-of-00001.parquet", rows)


def _egoschema(folder: Path) -> None:
    options = list(map("{}. {}".format, "ABCDE", _FIVE))
    rows = [
        {"video_idx": way, "question": _QUESTION, "option": options, "answer": str(index)}
        for index, way in _videos(folder, "videos/{}.mp4")
    ]
    _table(folder / "Subset/test-00000-of-00001.parquet", rows)


def _tgif_qa(folder: Path) -> None:
    question = {"question": _QUESTION} | {f"a{x}": option for x, option in enumerate(_FIVE, 1)}
    for (index, way), task in zip(
        _videos(folder, "gifs/{}.gif"), ("action", "transition"), strict=True
    ):
        row = question | {"gif_name": way, "answer": index, "vid_id": task.upper()}
        _table(folder / f"Test_{task}_question.csv", [row], "\t")


def _tempcompass(folder: Path) -> None:
    videos = list(_videos(folder, "videos/{}.mp4"))
    for task, labels in (
        ("multi-choice", ("A.", "B.")),
        ("caption_matching", ("Option 1:", "Option 2:")),
    ):
        lines = list(map("{} {}".format, labels, _WAYS))
        question = "\n".join([_QUESTION, *lines])
        rows = {
            way: {"direction": [{"question": question, "answer": lines[x]}]} for x, way in videos
        }
        write_json(folder / f"{task}.json", rows)
    answers = zip(_WAYS, ("yes", "no"), strict=True)
    write_json(
        folder / "yes_no.json",
        {way: {"direction": [{"question": "Left?", "answer": x}]} for way, x in answers},
    )


def _vinoground(folder: Path) -> None:
    for task, place in ("text", "vinoground_videos"), ("video", "vinoground_videos_concated"):
        rows = [
            {
                "idx": f"{pair}_{('pos', 'neg')[index]}",
                "video_name": f"{place}/{pair}_{way}.mp4",
                "question": f"{_QUESTION} A. left B. right",
                "GT": "AB"[index],
            }
            for pair in range(2)
            for index, way in _videos(folder, f"{place}/{pair}_{{}}.mp4")
        ]
        write_json(folder / f"vinoground_{task}score.json", rows)


def _favor(folder: Path) -> None:
    question = {"question": _QUESTION, "options": _FIVE, "task_type": "SAD"}
    rows = [
        {"video_name": way, "questions": [question | {"correct_answer": way}]}
        for _, way in _videos(folder, "videos/{}.mp4")
    ]
    write_json(folder / "video_perspective.json", rows)


def _motionbench(folder: Path) -> None:
    question = f"{_QUESTION}\nA. left\nB. right"
    rows = [
        {
            "video_path": f"{way}.mp4",
            "question_type": "Motion Recognition",
            "qa": [{"question": question, "answer": answer} for answer in ("AB"[index], "NA")],
        }
        for index, way in _videos(folder, "MotionBench/self-collected/{}.mp4")
    ]
    write_text(folder / "MotionBench/video_info.meta.jsonl", "\n".join(map(json.dumps, rows)))


def _videochat2_it(folder: Path) -> None:
    turns = [{"i": "", "q": question, "a": answer} for question, answer in _TALK]
    caption = [{"i": "Describe the video.", "q": "", "a": "A bar goes down."}]
    for task, exchanges in ("conversation/videochat1", turns), ("caption/textvr", caption):
        write_json(folder / f"video/{task}/train.json", [{"video": "a.mp4", "QA": exchanges}])


def _videoinstruct_100k(folder: Path) -> None:
    rows = [{"q": question, "a": answer, "video_id": "a"} for question, answer in _TALK]
    write_json(folder / "VideoInstruct100K.json", rows)


def _llava_video(folder: Path) -> None:
    """LLaVA-OneVision's video part is three of these files."""
    academic = "0_30_s_academic_v0_1/0_30_s_academic"
    for name, turns in {
        f"{academic}_v0_1_cap": [("Describe the video.", "A bar goes down.")],
        f"{academic}_oe_v0_1_qa": _TALK,
        f"{academic}_mc_v0_1_qa": [(f"{_QUESTION}\nA. Up\nB. Down", "A.")],
        "llava_hound/sharegptvideo_qa_255k": [("What does the bar do?", "It moves right.")],
    }.items():
        messages = [
            {"from": speaker, "value": text}
            for turn in turns
            for speaker, text in zip(("human", "gpt"), turn, strict=True)
        ]
        messages[0]["value"] = f"<image>\n{messages[0]['value']}"
        entry = {"id": "a", "video": "a.mp4", "conversations": messages}
        write_json(folder / f"{name}_processed.json", [entry])


STAND_INS: dict[str, Callable[[Path], None]] = {
    "ssv2": _ssv2,
    "kth": _kth,
    "tomato": _tomato,
    "walkers": _walkers,
    "youcook2": lambda folder: write_video(folder / "left.mp4", walk("left"), fps=8),
    "mvbench": _mvbench,
    "nextqa": _nextqa,
    "perception_test": _perception_test,
    "egoschema": _egoschema,
    "tgif_qa": _tgif_qa,
    "tempcompass": _tempcompass,
    "vinoground": _vinoground,
    "favor": _favor,
    "motionbench": _motionbench,
    "videochat2_it": _videochat2_it,
    "videoinstruct_100k": _videoinstruct_100k,
    "llava_onevision_video": _llava_video,
    "llava_video_178k": _llava_video,
}
