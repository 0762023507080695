"""The stages that fetch, generate or read data."""

from pathlib import Path
from typing import Literal

from motionlens.core.catalogue import Download
from motionlens.core.example import Decoder
from motionlens.core.mix import MixStage
from motionlens.core.pictures import Cutouts, Photos
from motionlens.core.section import Section, later
from motionlens.core.settings import Description, Geometry, Split
from motionlens.core.stages.base import Stage


class FetchDataset(Stage):
    product = "files"
    kind: Literal["dataset"] = "dataset"
    downloads: tuple[Download, ...] = ()
    if_unreachable: str = ""  # what to tell the user, if the run is to go on without it
    stand_in: bool = False


class ReadBenchmark(Stage):
    """`name` is a column, or the figure that shows descriptions of `clip`."""

    product = "examples.parquet"
    kind: Literal["benchmark"] = "benchmark"
    dataset: Path
    frames: int
    decoder: Decoder = "pyav"
    leave_out_bad_media: bool = False
    clip: Description | None = None
    pixels: int | None = later(None)


class Span(Section):
    """A part of a video, which is known by its content."""

    video: str  # the digest of its file
    start: float | None
    end: float | None
    direction: str
    sketch: str  # of its frames, by which it is known in another file


class ReadClips(Stage):
    """The user's clip list."""

    product = "examples.parquet"
    kind: Literal["clips"] = "clips"
    version: int = 2
    clips: Path
    fingerprint: str | None = later(None)  # in stages of the first release
    part: Literal["all", "training", "held_out"]
    frames: int
    decoder: Decoder
    seed: int
    trained_on: tuple[Span, ...] = later(())  # by the model that is to be asked


class StorePhotos(Stage):
    product = "pictures.json"
    kind: Literal["photos"] = "photos"
    photos: Photos
    dataset: Path | None = later(None)


class StoreCutouts(Stage):
    product = "pictures.json"
    kind: Literal["cutouts"] = "cutouts"
    cutouts: Cutouts
    dataset: Path | None = later(None)


class MakeInst(Stage):
    product = "examples.parquet"
    kind: Literal["inst"] = "inst"
    mix: tuple[MixStage, ...]
    clips: Geometry
    seed: int


class MakeSynBench(Stage):
    """`name` is a domain, or `order_controls`."""

    product = "examples.parquet"
    kind: Literal["synbench"] = "synbench"
    scenes: int
    split: Split
    seed: int
    clips: Geometry
    photos: Path | None = None
    cutouts: Path | None = None


class ReadVideoChat2(Stage):
    product = "examples.parquet"
    kind: Literal["videochat2"] = "videochat2"
    version: int = 2
    dataset: Path
    videos: Path
    rows: int
    frames: int
    decoder: Decoder
    leave_out_bad_media: bool
    seed: int


class Blend(Stage):
    """The scenes of its parts, shuffled together."""

    product = "examples.parquet"
    kind: Literal["blend"] = "blend"
    parts: tuple[Path, ...]
    seed: int
    keeps_order: bool = later(False)  # spread each part evenly instead, as a curriculum needs
