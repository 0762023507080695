"""A stage is one job's settings. Its folder is named by their hash.

A stage names its parents by their outputs' paths, which hold their own hashes. So a changed
setting makes new folders for what depends on it, and for nothing else. Raise a stage's `version`
when a change of the code changes its results.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, TypeAdapter, ValidationError

from motionlens.core.catalogue import Download
from motionlens.core.errors import InputError
from motionlens.core.example import Decoder
from motionlens.core.files import digest_text
from motionlens.core.mix import MixStage
from motionlens.core.model_settings import Family, LmmsEval, Precision, Served
from motionlens.core.pictures import Cutouts, Photos
from motionlens.core.section import Section
from motionlens.core.settings import Description, Geometry, Recipe, Split

ROOT = Path("results/stages")
SETTINGS = "settings.json"


class Stage(Section):
    product: ClassVar[str]  # the file or folder that its children read

    kind: str
    version: int = 1
    name: str  # for people; it begins the folder's name

    def to_json(self) -> str:
        return self.model_dump_json(indent=2)

    @property
    def folder(self) -> Path:
        return ROOT / self.kind / f"{self.name}-{digest_text(self.to_json())[:10]}"

    @property
    def output(self) -> Path:
        return self.folder / self.product

    @property
    def is_built(self) -> bool:
        return self.output.exists()

    @property
    def parents(self) -> list[Path]:
        return sorted({path for path in _paths(self.model_dump()) if path.is_relative_to(ROOT)})


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)


def _is_none(value: object) -> bool:
    """For a field that is added to a stage: left unset, it must not change the folder's name."""
    return value is None


class FetchModel(Stage):
    product = "model.json"
    kind: Literal["model"] = "model"
    checkpoint: str | None
    revision: str
    random: Family | None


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


class StorePhotos(Stage):
    product = "pictures.json"
    kind: Literal["photos"] = "photos"
    photos: Photos
    dataset: Path | None = Field(default=None, exclude_if=_is_none)


class StoreCutouts(Stage):
    product = "pictures.json"
    kind: Literal["cutouts"] = "cutouts"
    cutouts: Cutouts
    dataset: Path | None = Field(default=None, exclude_if=_is_none)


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


class ModelStage(Stage):
    """A stage that runs a model on examples."""

    model: Path
    frame_size: int | None
    precision: Precision
    examples: Path


class Encode(ModelStage):
    product = "features"
    kind: Literal["features"] = "features"


class Train(ModelStage):
    product = "adapter"
    kind: Literal["training"] = "training"
    features: Path | None
    recipe: Recipe
    seed: int


class Evaluate(ModelStage):
    product = "records.parquet"
    kind: Literal["records"] = "records"
    features: Path | None
    adapter: Path | None
    max_new_tokens: int
    batch_size: int


class AskServed(Stage):
    product = "records.parquet"
    kind: Literal["served"] = "served"
    examples: Path
    served: Served
    max_new_tokens: int


class ExportTask(Stage):
    product = "task"
    kind: Literal["task"] = "task"
    examples: Path
    max_new_tokens: int


class MakeEnvironment(Stage):
    product = "venv"
    kind: Literal["environment"] = "environment"
    pins: tuple[str, ...]


class RunLmmsEval(Stage):
    product = "samples.jsonl"
    kind: Literal["lmms"] = "lmms"
    task: Path
    wrapper: LmmsEval
    environment: Path | None


class ImportReplies(Stage):
    product = "records.parquet"
    kind: Literal["replies"] = "replies"
    examples: Path
    replies: Path
    partial: bool


class Row(Section):
    """A method in a table."""

    label: str
    parent: str | None  # the label of the row that it is tested against
    records: dict[str, Path]  # by the name of the examples
    absent: dict[str, str] = Field(default_factory=dict)  # why it has no records of the others
    published_as: str | None
    published: dict[str, float]  # by column


class Report(Stage):
    """A table or a figure; `name` says which."""

    product = ""  # it has several files, and no children
    kind: Literal["report"] = "report"
    scale: str
    rows: tuple[Row, ...] = ()
    score_by: str = "reply"
    columns: tuple[str, ...] = ()  # the names of its examples, present or not
    examples: dict[str, Path] = Field(default_factory=dict)
    absent: dict[str, str] = Field(default_factory=dict)  # why the others are missing
    sources: dict[str, str] = Field(default_factory=dict)  # Table 5

    @property
    def is_built(self) -> bool:
        return (self.folder / f"{self.name}.provenance.json").exists()


AnyStage = (
    FetchModel
    | FetchDataset
    | ReadBenchmark
    | StorePhotos
    | StoreCutouts
    | MakeInst
    | MakeSynBench
    | Encode
    | Train
    | Evaluate
    | AskServed
    | ExportTask
    | MakeEnvironment
    | RunLmmsEval
    | ImportReplies
    | Report
)


def read_stage(file: Path) -> AnyStage:
    adapter: TypeAdapter[AnyStage] = TypeAdapter(Annotated[AnyStage, Field(discriminator="kind")])
    try:
        return adapter.validate_json(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"{file}: is not a stage's settings: {key} {first['msg']}") from error
