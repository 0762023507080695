"""Finding a model's weights, and putting them in the form that we load."""

from pathlib import Path
from typing import Any

from motionlens.core.checkpoints import base_of, weights_of
from motionlens.core.errors import InputError
from motionlens.core.files import atomic, remove
from motionlens.models.checkpoints import fetch, fetch_part, needs_converting, read_config
from motionlens.models.label import LABEL, read_label
from motionlens.settings.models import Assembled, Family


def download_checkpoint(checkpoint: str | None, revision: str, assembled: Assembled | None) -> None:
    """Download all that `prepare_checkpoint` reads, so that it can run without a network."""
    if assembled:
        fetch_part(assembled.encoder)
        fetch_part(assembled.decoder)
    elif checkpoint and (base := base_of(fetch(checkpoint, revision))):
        fetch(*base)


def prepare_checkpoint(
    folder: Path,
    checkpoint: str | None,
    revision: str,
    random: Family | None,
    assembled: Assembled | None,
    wired: bool,
) -> dict[str, Any]:
    """Put a model from any one of these sources at `folder`. Return what identifies its weights."""
    commit = None
    remove(folder)
    if random:
        from motionlens.models.tiny import write_tiny
        from motionlens.models.wired.writing import write_wired

        with atomic(source := folder.with_name("random")) as scratch:
            if wired:
                write_wired(scratch)
            else:
                write_tiny(random, scratch)
    elif assembled:
        from motionlens.models.assembly import assemble_llava

        source = folder.with_name("assembled")
        encoder, decoder = fetch_part(assembled.encoder), fetch_part(assembled.decoder)
        assemble_llava(encoder, decoder, assembled.projector, source)
    else:
        source = fetch(str(checkpoint), revision)
        commit = None if Path(str(checkpoint)).is_dir() else source.name
    if (source / LABEL).exists():
        read_label(source)  # which refuses a repair whose base has changed
    identity: dict[str, Any] = {"hub_commit": commit, "weights": weights_of(source)}
    if base := base_of(source):
        identity["base"] = _merge(source, *base, folder)
    elif needs_converting(read_config(source, str(source))):
        from motionlens.models.conversion import convert_llava

        convert_llava(source, folder)
    elif random:
        source.rename(folder)
    else:
        folder.symlink_to(source.absolute())
    family = read_config(folder, str(source))["model_type"]
    return identity | {"family": family, "frames_normalized_as": "photos"}


def _merge(adapter: Path, base: str, revision: str, folder: Path) -> str:
    """Merge an adapter into its base. Return the base's commit, or its local folder's name."""
    try:
        weights = fetch(base, revision)
        is_original = needs_converting(read_config(weights, base))
    except InputError as error:
        raise InputError(f"{adapter}: its base, {error}") from error
    if is_original:
        raise InputError(f"{adapter}: adapts a model in LLaVA's own format; merge it in that code")

    from motionlens.models.peft_adapter import merge_adapter

    merge_adapter(adapter, weights, folder)
    return weights.name
