"""Listing a model's files, and checking that its weights are those that were tuned on."""

from collections.abc import Mapping
from pathlib import Path

from motionlens.core.contents import digests_of
from motionlens.core.errors import InputError
from motionlens.core.files import read_json

ADAPTER_CONFIG, BRANCH_WEIGHTS = "adapter_config.json", "branch.safetensors"

_LOADED = (".safetensors", ".json", ".txt", ".jinja", ".model")
_LOGS = ("trainer_state.json", "results.json")  # a training run may go on writing these


def base_of(folder: Path) -> tuple[str, str] | None:
    """Return the base model and revision that a peft adapter names; None for other folders."""
    file = folder / ADAPTER_CONFIG
    if not file.is_file() or any(folder.glob("model*.safetensors")):
        return None
    try:
        config = read_json(file)
        base, revision = config.get("base_model_name_or_path"), config.get("revision")
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"{file}: cannot be read ({error})") from error
    if not (base and isinstance(base, str)):
        raise InputError(f"{file}: base_model_name_or_path must name the model that it adapts")
    return base, str(revision or "main")


def model_files(folder: Path) -> list[Path]:
    """List the files that loading a model reads, and those of its base if that is local."""
    base = base_of(folder)
    folders = [folder, *([Path(base[0])] if base and Path(base[0]).is_dir() else [])]
    files = (file for each in folders for file in sorted(each.iterdir()))
    return [x for x in files if x.suffix in _LOADED and not x.name.endswith(_LOGS) and x.is_file()]


def weights_of(folder: Path) -> dict[str, str]:
    """Return the digest of each file of weights, by its name."""
    found = digests_of(file for file in model_files(folder) if file.suffix == ".safetensors")
    return {Path(file).name: digest for file, digest in found.items()}


def require_weights(base: Path, weights: Mapping[str, str], adapter: Path) -> None:
    """Refuse a base model whose weights are no longer those that `adapter` was trained on."""
    if weights_of(base) != weights:
        raise InputError(
            f"{adapter}: was trained on other weights than {base} now holds; put those back, "
            "or train it again"
        )


def local_model_files(name: str) -> list[Path]:
    """List a model's files if `name` is a folder, and none if it is a hub id."""
    return model_files(Path(name)) if name and Path(name).is_dir() else []
