"""From a row of STGR to Examples: its question, and the same with the motion frozen."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from motionlens.core.example import ClipSource, Example
from motionlens.motion.descriptors import COMPASS, SCALES, SPEEDS, STAT
from motionlens.motion.traces import Trace

TRACED, FROZEN = "trace", "frozen"  # their tasks

# An adapter rewrites each <box> in its model's units, which is how the prompt comes to state them.
_FORMAT = (
    "Reason inside <think></think>, then answer in plain text inside <answer></answer>. Write "
    "each sighting of an object as <obj>name</obj><box>[left,top,right,bottom]</box>at"
    "<t>seconds</t>s; the whole frame is <box>[0,0,1,1]</box>. After its last sighting, and "
    'where it turns back, write <motion obj="name" dir="D" speed="S" scale="C"/>. D is one of '
    f"{', '.join(COMPASS)} or {STAT}, with N at the top. S is one of {', '.join(SPEEDS)}. C is "
    f"one of {', '.join(SCALES)}.\n"
)


def traced(
    row: Mapping[str, Any], source: ClipSource, times: Sequence[float], brief: bool
) -> Example:
    """`times` are those of the frames that are shown."""
    seconds = ", ".join(f"{time:.1f}" for time in times)
    return Example(
        scene=row["id"],
        clip=row["id"],
        source=source,
        task=TRACED,
        question=row["question"],
        answer=str(Trace(row.get("reasoning_process", ""), row["answer"])),
        wording=f"{'' if brief else _FORMAT}The frames are at {seconds} s. {row['question']}",
        record=json.dumps(row),
    )


def frozen(example: Example, times: Sequence[float]) -> Example:
    """From the first keyframe to the last, every frame is the one nearest the first.

    The text and the times stay, so that only the pixels can tell.
    """
    keyframes = [keyframe["time"] for keyframe in json.loads(example.record)["key_frames"]]
    first, last = np.abs(np.subtract.outer([min(keyframes), max(keyframes)], times)).argmin(axis=1)
    order = list(example.source.order)
    order[first : last + 1] = [order[first]] * (last + 1 - first)
    source = replace(example.source, order=tuple(order))
    return replace(example, clip=f"{example.clip}-{FROZEN}", task=FROZEN, source=source)
