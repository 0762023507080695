"""Loading a checkpoint's folder as a Backbone."""

from pathlib import Path
from pkgutil import resolve_name

import transformers
from safetensors import SafetensorError

from motionlens.core.errors import InputError
from motionlens.models import families
from motionlens.models.backbone import Backbone
from motionlens.models.checkpoints import FAMILIES, needs_converting, read_config
from motionlens.settings.models import Precision


def load_backbone(
    folder: Path, frame_size: int | None = None, precision: Precision = "float32"
) -> Backbone:
    transformers.logging.disable_progress_bar()
    config = read_config(folder, str(folder))
    if needs_converting(config):
        raise InputError(f"{folder}: is in LLaVA's own format; the workflow converts it")
    adapter: type[Backbone] = resolve_name(f"{families.__name__}.{FAMILIES[config['model_type']]}")
    try:
        return adapter(folder, frame_size, precision)
    except (OSError, SafetensorError, ValueError, KeyError, ImportError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{folder.resolve()}: cannot be loaded ({cause})") from error
