"""Tuned weights: a whole projector, and LoRA on the decoder or all of it.

The former is stored as a plain peft adapter, and the latter under its model's own names.
"""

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
from safetensors.torch import load_file, save_file
from torch import nn

from motionlens.core.errors import InputError
from motionlens.core.recipe import Lora
from motionlens.models.backbone import Backbone
from motionlens.models.lora import InPlaceLora

WEIGHTS = "adapter_model.safetensors"
WHOLE_WEIGHTS = "tuned.safetensors"


def make_trainable(backbone: Backbone, lora: Lora | None) -> nn.Module:
    """In place. The encoder stays frozen."""
    if lora:
        return add_adapter(backbone, lora)
    projector = map(backbone.model.get_submodule, backbone.projector_paths)
    for part in backbone.decoder, backbone.model.get_output_embeddings(), *projector:
        for weight in part.parameters():
            weight.data = weight.data.float()  # bfloat16 would round small steps away
            weight.requires_grad_()
    return backbone.model


def trained_weights(model: nn.Module) -> dict[str, torch.Tensor]:
    return {name: x.detach() for name, x in model.named_parameters() if x.requires_grad}


def save_tuned(tuned: nn.Module, folder: Path) -> None:
    if isinstance(tuned, PeftModel):
        tuned.save_pretrained(str(folder), selected_adapters=["default"])
    else:
        folder.mkdir(exist_ok=True)
        weights = trained_weights(tuned)  # cloned, since DeepSpeed keeps them in one buffer
        save_file({name: x.cpu().clone() for name, x in weights.items()}, folder / WHOLE_WEIGHTS)


def add_adapter(backbone: Backbone, lora: Lora) -> PeftModel:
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


def attach_tuned(backbone: Backbone, folder: Path) -> nn.Module:
    """Stored weights, to be trained further."""
    if not (file := folder / WHOLE_WEIGHTS).exists():
        return _attach_adapter(backbone, folder)
    try:
        stored = load_file(file)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{file}: is not whole ({error})") from error
    tuned = make_trainable(backbone, None)
    if odd := stored.keys() ^ trained_weights(tuned).keys():
        raise InputError(f"{file}: does not fit the model: {min(odd)} is in only one")
    tuned.load_state_dict(stored, strict=False)
    return tuned


def _attach_adapter(backbone: Backbone, folder: Path) -> PeftModel:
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
    tuned = attach_tuned(backbone, folder)
    if isinstance(tuned, PeftModel) and all(x.dtype == torch.float32 for x in tuned.parameters()):
        tuned.merge_and_unload()
    backbone.model.requires_grad_(False).eval()
