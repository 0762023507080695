"""Finding the stored results of the first release that are still right, under their old names.

That release knew files by their dates, gave no reply more room, and kept a server's failures.
"""

import glob
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from motionlens.core import stages
from motionlens.core.checkpoints import weights_of
from motionlens.core.contents import digests_of
from motionlens.core.example import read_examples
from motionlens.core.files import read_json, write_json
from motionlens.core.pairs import read_pairs
from motionlens.core.plan.user_files import MANIFEST
from motionlens.core.provenance import FILE, is_finished
from motionlens.core.records import CUT, Record, load_records
from motionlens.core.stages import SETTINGS, Stage
from motionlens.core.stages.census import JudgeServed

S = TypeVar("S", bound=Stage)


def stored_reading(stage: S, files: Sequence[Path]) -> S | None:
    """Return the stage that read these very files before names held their content."""
    apart = {"content", "version", "fingerprint", "revision"}  # the last two held the dates
    for settings in sorted(stage.folder.parent.glob(f"{glob.escape(stage.name)}-*/{SETTINGS}")):
        if "content" not in read_json(settings):
            old = cast(S, stages.read_stage(settings))
            is_alike = old.model_dump(exclude=apart) == stage.model_dump(exclude=apart)
            if is_alike and is_finished(old) and is_unchanged(old, files):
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
    finished = datetime.fromisoformat(read_json(stage.folder / FILE)["finished"]).timestamp() + 1
    finished = min(finished, (stage.folder / FILE).stat().st_mtime)  # the first is whole seconds
    if isinstance(stage, stages.FetchModel) and stage.checkpoint:  # whose weights it recorded
        small = (file for file in files if file.suffix != ".safetensors")
        is_same = weights_of(Path(stage.checkpoint)) == read_json(stage.output)["weights"]
        return is_same and all(file.stat().st_mtime <= finished for file in small)
    watched = {*files, *(file.parent for file in files if file.parent != Path())}
    watched -= set(stage.folder.absolute().parents)  # which change as results are written
    return all(
        x.exists() and max(x.stat().st_ctime, x.lstat().st_ctime) <= finished for x in watched
    )


def _may_be_misread(stage: Stage, files: Sequence[Path]) -> bool:
    """That release erred with decord, with joined streams, and with frames named by decimals."""
    decoder = getattr(stage, "decoder", None)
    doubtful = re.compile(r"(?i)\.(m2?ts|ts|mpe?g|vob)$|\d\.\d[^.]*\.(jpe?g|png|bmp|webp|tiff?)$")
    return decoder == "decord" or bool(decoder and any(doubtful.search(x.name) for x in files))


def stored_answers(stage: S) -> S | None:
    """Return the stage's first version, if today's code would give the same answers."""
    if not isinstance(stage, stages.Evaluate | stages.StoreStates | stages.AskServed | JudgeServed):
        return None
    old = stage.model_copy(update={"version": 1, "longest_reply": None})
    if stage.is_built or not is_finished(old):
        return None
    if isinstance(stage, JudgeServed):
        is_right = all((pair.reply or "").strip() for pair in read_pairs(old.output))
    elif isinstance(stage, stages.AskServed):  # any of its replies may have been cut
        records = load_records(old.output)
        doubted = (x for x in records if stage.longest_reply or x.picked is not None)
        is_right = all(x.reply.strip() for x in records)
        is_right &= not any(replace(x, ended=CUT).needs_room for x in doubted)
    else:
        records = (
            _of_store(old) if isinstance(old, stages.StoreStates) else load_records(old.output)
        )
        has_run_on = any(_has_stop_token(x.reply, stage.model.parent) for x in records)
        is_right = not has_run_on and not (
            stage.longest_reply and any(x.needs_room for x in records)
        )
    return old if is_right else None  # type: ignore[return-value]


def _of_store(stage: stages.StoreStates) -> list[Record]:
    """A store does not say which replies were cut. One of fewer letters than the limit was not."""
    replies = read_json(stage.output / "states.json")["replies"]
    return [
        Record.of(example, reply, ended=CUT if len(reply) >= stage.max_new_tokens else "stop")
        for example, reply in zip(read_examples(stage.examples), replies, strict=True)
    ]


def _has_stop_token(reply: str, model: Path) -> bool:
    return bool(re.search(r"[<\[]", reply)) and any(x in reply for x in _stops(model.absolute()))


@lru_cache(16)
def _stops(model: Path) -> list[str]:
    try:
        ids = read_json(model / "checkpoint/generation_config.json")["eos_token_id"]
        added = read_json(model / "checkpoint/tokenizer.json")["added_tokens"]
    except (OSError, KeyError):
        return []
    return [x["content"] for x in added if x["id"] in (ids if isinstance(ids, list) else [ids])]
