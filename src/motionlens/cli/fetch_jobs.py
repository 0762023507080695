"""The stage that finds a model's weights, and puts them in the form that we load."""

from pathlib import Path

from motionlens.cli.data_jobs import Facts
from motionlens.core.checkpoints import base_of, weights_of
from motionlens.core.errors import InputError
from motionlens.core.files import atomic, read_json, remove, write_json
from motionlens.core.stages import FetchModel
from motionlens.core.stages.models import CHECKPOINT
from motionlens.models.label import LABEL, read_label


def fetch_model(stage: FetchModel, output: Path) -> Facts:
    write_json(output, facts := _fetch(stage, stage.revision, output.with_name(CHECKPOINT)))
    return facts


def fetch_again(stage: FetchModel, output: Path) -> None:
    """Fetch the very commit that it had, and leave its product, on which results depend."""
    _fetch(stage, read_json(output)["hub_commit"] or stage.revision, output.with_name(CHECKPOINT))


def _fetch(stage: FetchModel, revision: str, folder: Path) -> Facts:
    from motionlens.models.checkpoints import fetch, fetch_part, needs_converting, read_config

    commit = None
    remove(folder)
    if stage.random:
        from motionlens.models.tiny import write_tiny

        with atomic(source := folder.with_name("random")) as scratch:
            write_tiny(stage.random, scratch)
    elif parts := stage.assembled:
        from motionlens.models.assembly import assemble_llava

        source = folder.with_name("assembled")
        assemble_llava(
            fetch_part(parts.encoder), fetch_part(parts.decoder), parts.projector, source
        )
    else:
        source = fetch(checkpoint := str(stage.checkpoint), revision)
        commit = None if Path(checkpoint).is_dir() else source.name
    if (source / LABEL).exists():
        read_label(source)  # which refuses a repair whose base has changed
    facts: Facts = {"hub_commit": commit, "weights": weights_of(source)}
    if base := base_of(source):
        facts["base"] = _merge(source, *base, folder)
    elif needs_converting(read_config(source, str(source))):
        from motionlens.models.conversion import convert_llava

        convert_llava(source, folder)
    elif stage.random:
        source.rename(folder)
    else:
        folder.symlink_to(source.absolute())
    return facts


def _merge(adapter: Path, base: str, revision: str, folder: Path) -> str:
    """Merge an adapter into its base. Return the base's commit, or its local folder's name."""
    from motionlens.models.checkpoints import fetch, needs_converting, read_config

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
