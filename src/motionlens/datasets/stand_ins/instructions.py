"""Stand-ins for the instruction data of the census."""

from collections.abc import Callable
from pathlib import Path

from motionlens.core.files import write_json
from motionlens.datasets.stand_ins.parts import QUESTION, WAYS, walk
from motionlens.video.encode import write_video

_TALK = [  # the first three hold a keyword, and the first needs a direction
    (QUESTION, "It slides to the left."),
    ("Is that right?", "Yes, the bar is dark."),
    ("How is it filmed?", "In a CLOSE-UP."),
    ("What is shown?", "An upright bar in bright light."),
    ("What colour is the ground?", "Grey."),
]


def _videochat2_it(folder: Path) -> None:
    turns = [{"i": "", "q": question, "a": answer} for question, answer in _TALK]
    caption = [{"i": "Describe the video.", "q": "", "a": "A bar goes down."}]
    for task, exchanges in ("conversation/videochat1", turns), ("caption/textvr", caption):
        write_json(folder / f"video/{task}/train.json", [{"video": "a.mp4", "QA": exchanges}])


def _videochat2_videos(folder: Path) -> None:
    for source, way in zip(("videochat1", "textvr"), WAYS, strict=True):
        write_video(folder / source / "a.mp4", walk(way), fps=8)


def _videoinstruct_100k(folder: Path) -> None:
    rows = [{"q": question, "a": answer, "video_id": "a"} for question, answer in _TALK]
    write_json(folder / "VideoInstruct100K.json", rows)


def _llava_video(folder: Path) -> None:
    """Write LLaVA-Video's files, three of which are LLaVA-OneVision's video part."""
    academic = "0_30_s_academic_v0_1/0_30_s_academic"
    for name, turns in {
        f"{academic}_v0_1_cap": [("Describe the video.", "A bar goes down.")],
        f"{academic}_oe_v0_1_qa": _TALK,
        f"{academic}_mc_v0_1_qa": [(f"{QUESTION}\nA. Up\nB. Down", "A.")],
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


WRITERS: dict[str, Callable[[Path], None]] = {
    "videochat2_it": _videochat2_it,
    "videochat2_videos": _videochat2_videos,
    "videoinstruct_100k": _videoinstruct_100k,
    "llava_onevision_video": _llava_video,
    "llava_video_178k": _llava_video,
}
