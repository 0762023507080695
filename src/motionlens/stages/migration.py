"""Finding the stored results of the first release that are still right, under their old names.

That release knew files by their dates, gave no reply more room, and kept a server's failures.
"""

import glob
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from motionlens.core.checkpoints import weights_of
from motionlens.core.contents import digests_of
from motionlens.core.files import read_json, write_json
from motionlens.core.paths import MANIFEST, SETTINGS
from motionlens.core.stage import Stage, read_stage
from motionlens.stages.models import CHECKPOINT, FetchModel

S = TypeVar("S", bound=Stage)


def stored_reading(stage: S, files: Sequence[Path]) -> S | None:
    """Return the stage that read these very files before names held their content."""
    ignored = {"content", "version", "fingerprint", "revision"}  # the last two held the dates
    for settings in sorted(stage.folder.parent.glob(f"{glob.escape(stage.name)}-*/{SETTINGS}")):
        if "content" not in read_json(settings):
            old = cast(S, read_stage(settings))
            is_alike = old.model_dump(exclude=ignored) == stage.model_dump(exclude=ignored)
            if is_alike and old.is_finished and is_unchanged(old, files):
                return old
    return None


def is_unchanged(stage: Stage, files: Sequence[Path]) -> bool:
    """Whether the stage read these files as they are now. If so, their digests are kept."""
    if (manifest := stage.folder / MANIFEST).exists():
        return bool(read_json(manifest) == digests_of(files))
    if _may_be_misread(stage, files) or not _are_as_old(stage, files):
        return False
    with suppress(OSError):  # a read-only folder is judged by its dates each time
        write_json(manifest, digests_of(files))
    return True


def _are_as_old(stage: Stage, files: Sequence[Path]) -> bool:
    """Whether no file was written or moved after the stage ran."""
    finished = datetime.fromisoformat(read_json(stage.provenance)["finished"]).timestamp() + 1
    finished = min(finished, stage.provenance.stat().st_mtime)  # the first is whole seconds
    if isinstance(stage, FetchModel) and stage.checkpoint:  # whose weights it recorded
        small = (file for file in files if file.suffix != ".safetensors")
        is_same = weights_of(Path(stage.checkpoint)) == read_json(stage.output)["weights"]
        return is_same and all(file.stat().st_mtime <= finished for file in small)
    watched = {*files, *(file.parent for file in files if file.parent != Path())}
    watched -= set(stage.folder.absolute().parents)  # which change as results are written
    return all(
        x.exists() and max(x.stat().st_ctime, x.lstat().st_ctime) <= finished for x in watched
    )


def _may_be_misread(stage: Stage, files: Sequence[Path]) -> bool:
    """Whether that release may have misread them: decord, joined streams, decimal frame names."""
    decoder = getattr(stage, "decoder", None)
    doubtful = re.compile(r"(?i)\.(m2?ts|ts|mpe?g|vob)$|\d\.\d[^.]*\.(jpe?g|png|bmp|webp|tiff?)$")
    return decoder == "decord" or bool(decoder and any(doubtful.search(x.name) for x in files))


def stored_answers(stage: S) -> S | None:
    """Return the stage's first version, if today's code would give the same answers."""
    if stage.version == 1 or stage.is_finished:
        return None
    first = stage.model_copy(update={"version": 1, "longest_reply": None})
    return first if first.is_finished and stage.accepts(first) else None


def had_photo_sizes(model: FetchModel) -> bool:
    """Whether it is a Qwen that the first release fetched, and so showed frames as large as photos.

    That release did not record a model's family.
    """
    config = model.folder / CHECKPOINT / "config.json"
    is_old = model.is_finished and "family" not in read_json(model.output)
    if is_old and not config.exists():  # it has left the hub's cache, and only its name tells
        return bool(
            re.search(r"(?i)qwen[\d.]*-?vl|open-o3|video-?r(1|ft)|motion-o", str(model.checkpoint))
        )
    return is_old and read_json(config)["model_type"].startswith("qwen")


def had_other_means(model: FetchModel) -> bool:
    """Whether an earlier release fetched it, and so normalized its frames unlike its photos."""
    if not model.is_finished or "frames_normalized_as" in read_json(model.output):
        return False

    def config(name: str) -> Any:
        file = model.folder / CHECKPOINT / f"{name}_config.json"
        return read_json(file) if file.exists() else {}

    photos = config("processor").get("image_processor") or config("preprocessor")
    frames = config("processor").get("video_processor") or config("video_preprocessor")
    stated = {"image_mean", "image_std"} & photos.keys() & frames.keys()
    return any(photos[key] != frames[key] for key in stated)


def has_stop_token(reply: str, model: Path) -> bool:
    return bool(re.search(r"[<\[]", reply)) and any(x in reply for x in _stops(model.absolute()))


@lru_cache(16)
def _stops(model: Path) -> list[str]:
    try:
        ids = read_json(model / "checkpoint/generation_config.json")["eos_token_id"]
        added = read_json(model / "checkpoint/tokenizer.json")["added_tokens"]
    except (OSError, KeyError):
        return []
    return [x["content"] for x in added if x["id"] in (ids if isinstance(ids, list) else [ids])]
