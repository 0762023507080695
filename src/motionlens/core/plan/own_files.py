"""The user's own files that a stage reads. A change to them runs it again."""

from pathlib import Path

from motionlens.core import stages
from motionlens.core.catalogue import INSTRUCTIONS
from motionlens.core.pictures import find_photos
from motionlens.core.plan.census import census_files
from motionlens.core.stages.motion_o import Densify, ReadStgr

_ANNOTATIONS = (".json", ".jsonl", ".csv", ".txt", ".parquet")


def own_files(stage: stages.Stage) -> list[Path]:
    """Folders are among them, since their dates change when files come or go."""
    match stage:
        case stages.FetchModel(checkpoint=str(checkpoint)) if Path(checkpoint).is_dir():
            return sorted(filter(Path.is_file, Path(checkpoint).iterdir()))
        case stages.FetchModel() if stage.assembled:
            return [stage.assembled.projector]
        case stages.ReadVideoChat2():
            own = [
                folder for folder in (stage.dataset, stage.videos) if folder not in stage.parents
            ]
            return [*own, *(file for x in own[:1] for _, file in INSTRUCTIONS[stage.name].find(x))]
        case stages.StorePhotos() if stage.photos.folder:
            return _photos(stage.photos.folder)
        case stages.StoreCutouts() if stage.cutouts.annotations and stage.cutouts.images:
            return [stage.cutouts.annotations, *_photos(stage.cutouts.images)]
        case stages.ReadBenchmark() | ReadStgr() if stage.dataset not in stage.parents:
            return _outline(stage.dataset)
        case Densify() if stage.dataset not in stage.parents:
            return [stage.dataset]  # it has a file for each of 50,000 videos
        case stages.ImportReplies() if stage.replies not in stage.parents:
            return [stage.replies]
        case stages.Analyse():
            own = [x.states for x in stage.stores.values() if x.states not in stage.parents]
            return [folder / name for folder in own for name in ("states.json", "readout.npy")]
    return census_files(stage)


def _photos(folder: Path) -> list[Path]:
    photos = find_photos(folder)
    return sorted({folder, *photos, *(photo.parent for photo in photos)})


def _outline(folder: Path) -> list[Path]:
    """A copy's annotations and upper folders."""
    near = [folder, *folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")]
    kept = (path for path in near if path.suffix.lower() in _ANNOTATIONS or not path.suffix)
    return sorted(path for path in kept if not set(str(path)) & set("{}"))
