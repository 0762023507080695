"""Every kind of stage, and reading one from its settings."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from motionlens.core.errors import InputError
from motionlens.core.stages.base import ROOT, SETTINGS, Stage
from motionlens.core.stages.census import CensusStage
from motionlens.core.stages.data import (
    Blend,
    FetchDataset,
    MakeInst,
    MakeSynBench,
    ReadBenchmark,
    ReadClips,
    ReadVideoChat2,
    StoreCutouts,
    StorePhotos,
)
from motionlens.core.stages.diagnosis import Analyse, Rephrase, Steer, StoreStates
from motionlens.core.stages.models import (
    AnswerByFlow,
    Asking,
    AskServed,
    Encode,
    Evaluate,
    ExportTask,
    FetchModel,
    ImportReplies,
    LinkAdapter,
    MakeEnvironment,
    ModelStage,
    RunLmmsEval,
    Sharded,
    TellFlow,
    Train,
)
from motionlens.core.stages.motion_o import MakeStories, Reinforce, TraceStage
from motionlens.core.stages.reports import Report, Row
from motionlens.core.stages.speed import Race

__all__ = [
    "ROOT", "SETTINGS", "Analyse", "AnswerByFlow", "AnyStage", "AskServed", "Asking", "Blend",
    "CensusStage", "Encode", "Evaluate", "ExportTask", "FetchDataset", "FetchModel",
    "ImportReplies", "LinkAdapter", "MakeEnvironment", "MakeInst", "MakeStories", "MakeSynBench",
    "ModelStage", "Race", "ReadBenchmark", "ReadClips", "ReadVideoChat2", "Reinforce", "Rephrase",
    "Report", "Row", "RunLmmsEval", "Sharded", "Stage", "Steer", "StoreCutouts", "StorePhotos",
    "StoreStates", "TellFlow", "TraceStage", "Train", "read_stage",
]  # fmt: skip

AnyStage = (
    FetchModel
    | FetchDataset
    | LinkAdapter
    | ReadBenchmark
    | ReadClips
    | StorePhotos
    | StoreCutouts
    | MakeInst
    | ReadVideoChat2
    | Blend
    | MakeSynBench
    | Encode
    | Train
    | Evaluate
    | AnswerByFlow
    | TellFlow
    | AskServed
    | ExportTask
    | MakeEnvironment
    | RunLmmsEval
    | ImportReplies
    | Rephrase
    | StoreStates
    | Analyse
    | Steer
    | CensusStage
    | TraceStage
    | Reinforce
    | Race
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
