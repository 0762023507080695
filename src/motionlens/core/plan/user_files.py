"""The user's files that a stage reads. Their content is a part of its name.

Most are read while planning. A dataset is too large for that, so its job lists the files that it
used, with their digests, and later plans look at those alone.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from motionlens.core import stages
from motionlens.core.catalogue import INSTRUCTIONS
from motionlens.core.checkpoints import model_files
from motionlens.core.contents import digests_of
from motionlens.core.example import read_examples
from motionlens.core.files import write_json
from motionlens.core.parquet import read_table
from motionlens.core.pictures import find_files, find_photos
from motionlens.core.stages import ROOT, Stage
from motionlens.core.stages.census import ImportLabels, MatchKeywords
from motionlens.core.stages.motion_o import STGR_FORMAT, Densify, ReadStgr

MANIFEST = "inputs.json"  # in a stage's folder: the digest of each of the user's files

_ANNOTATIONS = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".parquet")


def named_files(stage: Stage) -> list[Path]:
    """List the files that are read while planning."""
    match stage:
        case stages.FetchModel(checkpoint=str(checkpoint)):
            return _of_model(checkpoint)
        case stages.FetchModel() if parts := stage.assembled:
            return [*_of_model(parts.encoder), *_of_model(parts.decoder), parts.projector]
        case stages.LinkAdapter():
            return sorted(file for file in stage.of.iterdir() if file.is_file())
        case stages.RunLmmsEval():
            return _of_model(str(stage.wrapper.arguments.get("pretrained", "")))
        case stages.StorePhotos() if folder := stage.photos.folder or _users(stage.dataset):
            return find_photos(folder)
        case stages.StoreCutouts() if folder := _users(stage.dataset):
            return [file for file in find_files(folder) if "val2017" in str(file)]
        case stages.StoreCutouts() if stage.cutouts.annotations and stage.cutouts.images:
            return [stage.cutouts.annotations, *find_photos(stage.cutouts.images)]
        case stages.ImportReplies() if _users(stage.replies):
            return [stage.replies]
        case stages.Analyse():
            folders = filter(None, (_users(x.states) for x in stage.stores.values()))
            return [file for folder in folders for file in find_files(folder)]
        case ImportLabels():
            return [stage.labels]
        case MatchKeywords() if _users(stage.dataset):
            return sorted(file for _, file in INSTRUCTIONS[stage.name].find(stage.dataset))
    return []


def datasets_of(stage: Stage) -> list[Path]:
    """List the folders of the user's datasets that it reads."""
    match stage:
        case stages.ReadBenchmark() | ReadStgr() | Densify():
            return list(filter(_users, [stage.dataset]))
        case stages.ReadVideoChat2():
            return list(filter(_users, [stage.dataset, stage.videos]))
    return []


def used_files(stage: Stage) -> list[Path]:
    """List a finished stage's annotations and media, and the folders where more could appear."""
    files = [file for folder in datasets_of(stage) for file in find_files(folder)]
    media = set(_media(stage))
    used = {x for x in files if x.suffix.lower() in _ANNOTATIONS or x.parent in media}
    folders = {above for file in {x.parent for x in files} for above in (file, *file.parents)}
    inside = {x for x in folders if any(map(x.is_relative_to, datasets_of(stage)))}
    return sorted(used | media | inside)


def write_manifest(stage: Stage, folder: Path) -> None:
    if datasets_of(stage):
        write_json(folder / MANIFEST, digests_of(used_files(stage)))


def _media(stage: Stage) -> Iterator[Path]:
    if isinstance(stage, ReadStgr):
        rows = read_table(stage.output, STGR_FORMAT).to_pylist()
        yield from (Path(json.loads(each["row"])["file"]) for each in rows)
    elif not isinstance(stage, Densify):
        yield from (example.source.file for example in read_examples(stage.output))


def _users(path: Path | None) -> Path | None:
    return path if path and not path.is_relative_to(ROOT) else None


def _of_model(name: str) -> list[Path]:
    return model_files(Path(name)) if name and Path(name).is_dir() else []
