"""Assembling LLaVA-OneVision at stage 0 from SigLIP, Qwen2 and a projector aligned to them.

The parts are written as one of the LLaVA team's checkpoints, which is then converted.
"""

import re
import shutil
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from motionlens.core.errors import InputError
from motionlens.core.files import atomic, read_json, write_json
from motionlens.models.checkpoints import ORIGINAL_LLAVA
from motionlens.models.conversion import SIGLIP

_TOKENIZER = ("tokenizer*", "vocab.json", "merges.txt")


def assemble_llava(encoder: Path, decoder: Path, projector: Path, target: Path) -> None:
    weights = _weights(*decoder.glob("*.safetensors")) | _weights(projector)
    config = read_json(decoder / "config.json")
    width, seeded = config["hidden_size"], torch.Generator().manual_seed(0)
    weights.setdefault("model.image_newline", torch.randn(width, generator=seeded) / width**0.5)
    config |= {
        "architectures": [ORIGINAL_LLAVA],
        "mm_vision_tower": SIGLIP,
        "mm_projector_type": "mlp2x_gelu",
        "mm_spatial_pool_mode": "average",  # appendix A.4 of arXiv 2605.22823
    }
    with atomic(target) as scratch:
        write_json(scratch / "config.json", config)
        save_file(weights | _tower(encoder), scratch / "model.safetensors")
        for file in (file for pattern in _TOKENIZER for file in decoder.glob(pattern)):
            shutil.copyfile(file, scratch / file.name)


def _tower(encoder: Path) -> dict[str, Tensor]:
    """Load SigLIP without its text tower, head and last layer, which LLaVA does not use."""
    weights = _weights(*encoder.glob("*.safetensors"))
    layers = (re.match(r"vision_model\.encoder\.layers\.(\d+)\.", name) for name in weights)
    last = max((int(layer[1]) for layer in layers if layer), default=0)
    unused = ("vision_model.head.", f"vision_model.encoder.layers.{last}.")
    return {
        f"model.vision_tower.vision_tower.{name}": weight
        for name, weight in weights.items()
        if name.startswith("vision_model.") and not name.startswith(unused)
    }


def _weights(*files: Path) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    for file in files:
        try:
            weights |= load_file(file)
        except SafetensorError as error:
            raise InputError(f"{file}: is not a whole safetensors file ({error})") from error
    return weights
