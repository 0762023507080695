"""Example: one question about one clip. Every dataset becomes a list of these."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Literal

from motionlens.core.parquet import read_table, write_rows

FORMAT = "examples/1"

FRAME_TIMES = "<frame times>"  # in a prompt, it stands for those of the decoded frames

Decoder = Literal["pyav", "decord"]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2 as fractions of the frame, y downward


@dataclass(frozen=True)
class ClipSource:
    """Where a clip's frames come from: `sampled` evenly spaced frames, shown in `order`.

    A reversed, shuffled or one-frame clip differs from its original in `order` alone.
    """

    kind: Literal["scene", "story", "world", "video", "photo"]
    locator: str  # as JSON: a scene's or story's description, or a file and how it is read
    sampled: int
    order: tuple[int, ...]
    edges: str = "plain"  # or a scaffold that is drawn on them

    @classmethod
    def of_video(cls, file: Path, frames: int, **where: Any) -> "ClipSource":
        """Describe a clip of a video file.

        `where` may hold any argument of read_clip, and also `crop`, a Box, `pixels`, the most
        in a frame, `origin`, the second from which its times count, and `mirrored`, "x" or "y".
        """
        locator = json.dumps({"path": str(file), **where})
        return cls("video", locator, frames, tuple(range(frames)))

    @classmethod
    def of_photo(cls, file: Path, pixels: int | None = None) -> "ClipSource":
        return cls("photo", json.dumps({"path": str(file), "pixels": pixels}), 1, (0,))

    def shrunk(self, pixels: int) -> "ClipSource":
        """Describe the same clip of a file, with frames of at most `pixels` each."""
        return replace(self, locator=json.dumps(json.loads(self.locator) | {"pixels": pixels}))

    @property
    def file(self) -> Path:
        return Path(json.loads(self.locator)["path"])

    @property
    def limits_pixels(self) -> bool:
        """Whether its frames have a budget of their own, past which no model may enlarge them."""
        return self.kind in ("video", "photo") and bool(json.loads(self.locator).get("pixels"))

    @property
    def backwards(self) -> bool:
        return self.order[0] > self.order[-1]


@dataclass(frozen=True)
class Example:
    scene: str  # names the video; its clips are not independent, so statistics cluster by it
    clip: str  # names the video and the order of its frames
    source: ClipSource
    task: str  # the type of question
    question: str
    answer: str
    options: tuple[str, ...] = ()  # the closed set that holds the answer, if there is one
    lettered: bool = False  # whether the prompt lists the options and asks for a letter
    rotation: int = 0  # how far the options have been rotated from the dataset's own order
    track: tuple[Box, ...] | None = None  # the object's box in each frame shown
    wording: str | None = None  # a benchmark's own prompt, which lists the options itself
    numbered: bool = False  # whether that prompt labels them 1, 2, and not A, B
    key: str = ""  # tells apart a clip's questions of one task
    record: str = ""  # as JSON, the truth that times and boxes are scored by: a row of STGR, say

    @property
    def id(self) -> str:
        return "/".join(filter(None, [self.clip, self.task, self.key, str(self.rotation)]))

    @property
    def text(self) -> str:
        """The prompt. Our format is SmolVLM's; larger models are not particular."""
        if self.wording or not self.options:
            return self.wording or self.question
        if not self.lettered:
            return f"Question: {self.question}\nAnswer with one word."
        lines = map("{}. {}\n".format, self.replies, self.options)
        return f"Question: {self.question}\nChoices:\n{''.join(lines)}Answer with the letter."

    def text_at(self, times: Sequence[float]) -> str:
        return self.text.replace(FRAME_TIMES, ", ".join(f"{time:.1f}" for time in times), 1)

    @property
    def replies(self) -> tuple[str, ...]:
        """The reply that picks each option."""
        labels = "123456789" if self.numbered else ascii_uppercase
        return tuple(labels[: len(self.options)]) if self.lettered else self.options

    @property
    def right_reply(self) -> str:
        return self.replies[self.options.index(self.answer)] if self.options else self.answer

    def rotations(self) -> list["Example"]:
        """Return the question once for each letter that its answer can have."""
        if not self.lettered:
            return [self]
        return [
            replace(self, options=self.options[shift:] + self.options[:shift], rotation=shift)
            for shift in range(len(self.options))
        ]


def by_clip(examples: Iterable[Example]) -> list[list[Example]]:
    """Group neighbours that ask about one clip: a model answers them in one pass."""
    return [list(group) for _, group in groupby(examples, key=lambda example: example.clip)]


def by_scene(examples: Iterable[Example]) -> list[list[Example]]:
    """Group neighbours that ask about one scene: their clips share frames."""
    return [list(group) for _, group in groupby(examples, key=lambda example: example.scene)]


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    write_rows(path, [vars(item) | {"source": vars(item.source)} for item in examples], FORMAT)


def read_examples(path: Path) -> list[Example]:
    examples = []
    for row in read_table(path, FORMAT).to_pylist():
        row["source"] = ClipSource(**row["source"] | {"order": tuple(row["source"]["order"])})
        row["options"] = tuple(row["options"])
        row["track"] = row["track"] and tuple(map(tuple, row["track"]))
        examples.append(Example(**row))
    return examples
