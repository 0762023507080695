"""A stand-in for the authors' release of MoDirect."""

from pathlib import Path
from typing import Any

import numpy as np

from motionlens.core.files import write_json
from motionlens.core.modirect import CARDINALS, DOMAINS
from motionlens.datasets.stand_ins.parts import QUESTION, WAYS, walk
from motionlens.motion.directions import STEPS
from motionlens.video.encode import write_video

_INST_ROWS = 24  # the smoke scale's scenes
_FRAMES = 8


def _modirect(folder: Path) -> None:
    rows = [_conversation(folder / "MoDirect-Inst", number) for number in range(_INST_ROWS)]
    write_json(folder / "MoDirect-Inst/MoDirect-Inst.json", rows)
    bench = folder / "MoDirect-Bench"
    for name in DOMAINS:
        _write_list(bench, "SynBench", name, CARDINALS)
    for name in "SSv2", "KTH", "TOMATO":
        _write_list(bench, "RealBench", name, WAYS)


def _conversation(folder: Path, number: int) -> dict[str, Any]:
    way, video = (*CARDINALS, None)[number % 5], f"videos/000/{number:06}.mp4"
    write_video(folder / video, _crossing(way), fps=2)
    turns = {"human": f"<image>\n{QUESTION}", "gpt": way or "nowhere"}
    row = {"id": f"inst_{number}", "video": video}
    moving = {"direction_gt": [STEPS[way]] * (_FRAMES - 1)} if way else {}
    return row | {"conversations": [{"from": x, "value": y} for x, y in turns.items()], **moving}


def _write_list(bench: Path, part: str, name: str, ways: tuple[str, ...]) -> None:
    rows, candidates = [], [way.title() for way in ways]
    for number, way in enumerate(ways):
        video = f"{part}/videos/{name}/{way}.mp4"
        if name != "SSv2":
            write_video(bench / video, _crossing(way), fps=4)
        row = {"id": number, "video": video, "question": QUESTION, "candidates": candidates}
        rows.append(row | {"answer": "ABCD"[number], "answer_text": way.title(), "direction": way})
    write_json(bench / part / f"{name}.json", rows)


def _crossing(way: str | None) -> np.ndarray:
    clip = walk("left" if way in ("left", "up") else "right", _FRAMES).repeat(2, axis=1)
    if way is None:
        return clip[[0] * _FRAMES]
    return clip if way in WAYS else np.ascontiguousarray(clip.transpose(0, 2, 1, 3))


WRITERS = [_modirect]
