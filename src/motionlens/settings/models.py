"""The settings of a model: one that runs here, on a server, in lmms-eval, or anywhere else."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from motionlens.core.files import digest_text
from motionlens.core.folders import UserPath
from motionlens.core.options import Options
from motionlens.core.paths import ROOT
from motionlens.core.section import Label, Section, omit_default, refuse

Precision = Literal["auto", "float32", "bfloat16"]  # auto: bfloat16 where the hardware has it
Family = Literal[
    "smolvlm",
    "llava_video",
    "llava_onevision",
    "llava_next_video",
    "video_llava",
    "qwen2_vl",
    "qwen2_5_vl",
    "qwen3_vl",
    "internvl",
    "gemma3",
]

_SOURCES = ("checkpoint", "random", "assembled", "served", "lmms_eval", "replies")


class Served(Section):
    """A server that speaks OpenAI's chat protocol."""

    model: str
    url: str
    key_variable: str | None = None
    paid: bool = True
    reasoning_effort: str | None = None
    thinking_tokens: int = omit_default(0, ge=0, le=131_072)  # given on top of a reply's own

    def folder_of(self, generation: int) -> Path:
        """Return the folder of its replies. Each change of its model begins a generation."""
        return ROOT / "servers" / digest_text(f"{self.url} {self.model}")[:10] / str(generation)

    @property
    def retirement(self) -> Path:
        """The file that holds its host's word that the model is no longer served."""
        return self.folder_of(0).with_name("retired.txt")

    def latest_generation(self) -> int:
        folders = self.folder_of(0).parent.glob("[0-9]*")
        return max((int(x.name) for x in folders if x.name.isdigit()), default=0)

    @model_validator(mode="after")
    def _holds_no_key(self) -> Self:
        """Refuse a URL or variable name that may hold a secret, without repeating the value."""
        if not re.fullmatch(r"https?://[^@?\s]+", self.url):
            cause = "must begin with http:// or https://, and have no password or query"
            refuse("url", cause=cause)
        variable = self.key_variable
        if variable is not None and not re.fullmatch("[A-Z_][A-Z0-9_]*", variable):
            refuse("key_variable", cause="must be a variable's name in capitals, and not the key")
        return self


class Serving(Section):
    """How servers are called. It changes no reply, so no stage's name depends on it."""

    concurrency: int = Field(default=Options.concurrency, ge=1, le=256)
    retries: NonNegativeInt = Options.retries


class LmmsEval(Section):
    model: str  # lmms-eval's name for the wrapper
    arguments: dict[str, str | int | bool] = Field(default_factory=dict)
    remote_code: bool = True  # whether the wrapper runs code from the model's repository
    python: UserPath | None = None  # of an environment of yours; None builds one from envs/
    transformers: Literal[4, 5] = omit_default(5)  # the release in the one that is built
    needs: str | None = omit_default(None)  # a package that only an environment of yours can have


class Assembled(Section):
    """LLaVA-OneVision at stage 0."""

    encoder: str  # a hub id or a folder of SigLIP-SO400M
    decoder: str  # and of Qwen2
    projector: UserPath  # LLaVA's mm_projector, as safetensors


class Model(Section):
    name: Label
    checkpoint: str | None = None  # a hub id or a folder
    revision: str = "main"
    random: Family | None = None  # or a tiny model of this family, with random weights
    wired: bool = omit_default(False)  # whether that one is wired by hand to answer in letters
    assembled: Assembled | None = None
    served: Served | None = None
    lmms_eval: LmmsEval | None = None
    replies: UserPath | None = None  # or a folder with a file of replies for each column
    partial: bool = False  # whether those files may leave questions unanswered
    states: UserPath | None = None  # a store exported in another environment, for Table 19
    homepage: str | None = None  # for Table 5, where there is no checkpoint to name
    frame_size: PositiveInt | None = None  # None keeps the model's own resolution
    precision: Precision = "auto"
    published_as: str | None = None  # the row of the paper's tables to show beside it

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(getattr(self, source) is not None for source in _SOURCES) != 1:
            refuse("checkpoint", cause=f"give exactly one of {', '.join(_SOURCES)}")
        return self

    @model_validator(mode="after")
    def _can_be_wired(self) -> Self:
        if self.wired and self.random != "smolvlm":
            refuse("wired", cause="is for `random: smolvlm`; set it to false for any other model")
        return self

    @property
    def runs_here(self) -> bool:
        return bool(self.checkpoint or self.random or self.assembled)
