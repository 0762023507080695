"""Tuned weights: LoRA on the decoder and a whole projector, stored as a plain peft adapter."""

from pathlib import Path

import torch
from peft import (
    LoraConfig,
    PeftModel,
    get_peft_model,
    get_peft_model_state_dict,
    set_peft_model_state_dict,
)
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from motionlens.core.errors import InputError
from motionlens.core.settings import Lora
from motionlens.models.backbone import Backbone
from motionlens.models.lora import InPlaceLora

WEIGHTS = "adapter_model.safetensors"


def add_adapter(backbone: Backbone, lora: Lora) -> PeftModel:
    """Make the backbone trainable, in place. The encoder and the decoder stay frozen."""
    layers = backbone.decoder.layers
    if lora.layers and lora.layers > len(layers):
        raise InputError(f"training.lora.layers: must be at most the model's {len(layers)}")
    linear = {name for name, module in layers[0].named_modules() if isinstance(module, nn.Linear)}
    numbers = "|".join(map(str, range(lora.layers or len(layers))))
    config = LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules=rf"{backbone.decoder_path}\.layers\.({numbers})\.({'|'.join(sorted(linear))})",
        modules_to_save=backbone.projector_paths,
    )
    config._register_custom_module({nn.Linear: InPlaceLora})  # documented, despite its name
    tuned = get_peft_model(backbone.model, config)
    assert isinstance(tuned, PeftModel)
    return tuned


def attach_adapter(backbone: Backbone, folder: Path) -> PeftModel:
    """A stored adapter, to be trained further."""
    try:
        stored = load_file(folder / WEIGHTS)
        config = LoraConfig.from_pretrained(str(folder))
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{folder}: is not a whole adapter ({error})") from error
    config.inference_mode = False
    config._register_custom_module({nn.Linear: InPlaceLora})
    tuned = get_peft_model(backbone.model, config)
    # peft only warns of missing weights, and would leave an untuned projector in their place.
    if odd := stored.keys() ^ get_peft_model_state_dict(tuned).keys():
        raise InputError(f"{folder / WEIGHTS}: does not fit the model: {min(odd)} is in only one")
    set_peft_model_state_dict(tuned, stored)
    return tuned


def load_adapter(backbone: Backbone, folder: Path) -> None:
    """Merged into float32 weights, it costs no time. bfloat16 ones would round much of it away."""
    tuned = attach_adapter(backbone, folder)
    if all(weight.dtype == torch.float32 for weight in tuned.parameters()):
        tuned.merge_and_unload()
    backbone.model.requires_grad_(False).eval()
