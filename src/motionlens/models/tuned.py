"""Tuned weights: making them trainable, storing them and loading them.

LoRA is stored as a plain peft adapter, full tuning under its model's own names, and flow
injection in a file of its own.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import peft
import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from motionlens.core.errors import InputError
from motionlens.core.flow import CHANNELS, FLOW_WEIGHTS
from motionlens.models.backbone import Backbone
from motionlens.models.branches import load_branch, save_branch
from motionlens.models.injection import FlowInjection, VideoGate
from motionlens.models.lora import InPlaceLora
from motionlens.settings.recipe import Lora, Recipe

WEIGHTS = "adapter_model.safetensors"
WHOLE_WEIGHTS = "tuned.safetensors"

_MATRIX = "flow_matrix"
_FLOW_FORMATS = {4: "flow/1", len(CHANNELS): "flow/2"}  # by the matrix's rows
_LORA: TypeAdapter[Lora | None] = TypeAdapter(Lora | None)


def make_trainable(backbone: Backbone, recipe: Recipe) -> nn.Module:
    """Attach LoRA or unfreeze the decoder, and unfreeze the projector, in place."""
    backbone.has_tuned_encoder = bool(recipe.encoder_learning_rate)
    if recipe.flow:
        add_video_lora(backbone, recipe.lora)
        return backbone.model
    if recipe.lora:
        encoder_layers = recipe.encoder_layers(len(backbone.encoder_layers))
        return add_adapter(backbone, recipe.lora, encoder_layers)
    parts = [backbone.decoder, backbone.model.get_output_embeddings()]
    parts += map(backbone.model.get_submodule, backbone.projector_paths)
    parts += [backbone.encoder] if recipe.encoder_learning_rate else []
    loose = backbone.model.model.parameters(recurse=False)  # such as LLaVA's newline
    _unfreeze([*nn.ModuleList(parts).parameters(), *loose])
    return backbone.model


def add_adapter(
    backbone: Backbone, lora: Lora, encoder_layers: int = 0, trains_projector: bool = True
) -> peft.PeftModel:
    layers = backbone.decoder.layers
    if lora.layers and lora.layers > len(layers):
        raise InputError(f"training.lora.layers: must be at most the model's {len(layers)}")
    parts = [x.self_attn if lora.attention_only else x for x in layers[: lora.layers]]
    parts += backbone.encoder_layers[:encoder_layers]
    parts += map(backbone.model.get_submodule, backbone.projector_paths if lora.projector else ())
    linear = {x for x in nn.ModuleList(parts).modules() if isinstance(x, nn.Linear)}
    names = (name for name, module in backbone.model.named_modules() if module in linear)
    tunes_whole_projector = trains_projector and not lora.projector
    config = peft.LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules="|".join(map(re.escape, names)),
        modules_to_save=backbone.projector_paths if tunes_whole_projector else None,
    )
    return _with_lora(backbone, config)


def trained_weights(model: nn.Module) -> dict[str, torch.Tensor]:
    return {name: x.detach() for name, x in model.named_parameters() if x.requires_grad}


def save_tuned(tuned: nn.Module, folder: Path) -> None:
    if isinstance(tuned, peft.PeftModel):
        tuned.save_pretrained(str(folder), selected_adapters=["default"])
    else:
        folder.mkdir(exist_ok=True)
        weights = trained_weights(tuned)  # cloned, since DeepSpeed keeps them in one buffer
        save_file({name: x.cpu().clone() for name, x in weights.items()}, folder / WHOLE_WEIGHTS)


def save_result(backbone: Backbone, tuned: nn.Module, lora: Lora | None, folder: Path) -> None:
    """Write all that `attach_tuned` loads. Only a flow repair has to be told its `lora`."""
    if backbone.injection:
        save_flow_repair(backbone, lora, folder)
    else:
        save_tuned(tuned, folder)
    if backbone.branch:
        save_branch(backbone.branch, folder)


def attach_tuned(backbone: Backbone, folder: Path) -> nn.Module:
    """Load the tuned weights in `folder` onto the backbone, ready to be trained further.

    Any branch, and flow injection's matrix, stay frozen.
    """
    _attach_branch(backbone, folder)
    if (folder / FLOW_WEIGHTS).exists():
        return _attach_flow_repair(backbone, folder / FLOW_WEIGHTS)
    if not (file := folder / WHOLE_WEIGHTS).exists():
        return _attach_adapter(backbone, folder)
    try:
        stored = load_file(file)
        _unfreeze(map(backbone.model.get_parameter, stored))
        backbone.model.load_state_dict(stored, strict=False)
    except (OSError, SafetensorError, AttributeError, RuntimeError) as error:
        raise InputError(f"{file}: is not whole, or is another model's ({error})") from error
    return backbone.model


def load_adapter(backbone: Backbone, folder: Path) -> None:
    """Load the tuned weights in `folder` for inference, whichever method wrote them."""
    if not any((folder / file).exists() for file in (FLOW_WEIGHTS, WEIGHTS, WHOLE_WEIGHTS)):
        raise InputError(f"{folder}: is not a whole adapter: it has no {FLOW_WEIGHTS} or {WEIGHTS}")
    tuned = attach_tuned(backbone, folder)
    backbone.has_tuned_encoder = bool(trained_weights(backbone.encoder_layers))
    is_float32 = all(x.dtype == torch.float32 for x in tuned.parameters())
    # bfloat16 would round much of a merged LoRA away, and a merged one cannot be gated.
    if isinstance(tuned, peft.PeftModel) and is_float32 and not backbone.gate:
        tuned.merge_and_unload()
    backbone.model.requires_grad_(False).eval()


def _attach_branch(backbone: Backbone, folder: Path) -> None:
    if branch := load_branch(folder, backbone.token_width):
        backbone.branch = branch.to(backbone.device).requires_grad_(False)


def add_video_lora(backbone: Backbone, lora: Lora | None) -> nn.Module:
    """Attach flow injection's LoRA, if it has any, which acts on videos alone."""
    if not lora:
        return backbone.model
    tuned = add_adapter(backbone, lora, trains_projector=False)
    backbone.gate = VideoGate(backbone.decoder)
    return tuned


def save_flow_repair(backbone: Backbone, lora: Lora | None, folder: Path) -> None:
    """Write the matrix and the LoRA as one file that peft does not know: neither works alone."""
    assert backbone.injection
    weights = trained_weights(backbone.decoder) | {_MATRIX: backbone.injection.matrix.detach()}
    metadata = {
        "format": _FLOW_FORMATS[backbone.flow_width],
        "lora": _LORA.dump_json(lora).decode(),
    }
    folder.mkdir(exist_ok=True)
    cloned = {name: x.cpu().clone() for name, x in weights.items()}
    save_file(cloned, folder / FLOW_WEIGHTS, metadata)


def lora_of_flow_repair(folder: Path) -> Lora | None:
    with safe_open(folder / FLOW_WEIGHTS, "pt") as opened:
        return _LORA.validate_json(opened.metadata()["lora"])


def _attach_flow_repair(backbone: Backbone, file: Path) -> nn.Module:
    try:
        with safe_open(file, "pt") as opened:
            metadata, stored = opened.metadata() or {}, load_file(file)
        if (found := metadata.get("format")) not in _FLOW_FORMATS.values():
            known = " and ".join(_FLOW_FORMATS.values())
            raise InputError(f"{file}: its format is {found}, and this release reads {known}")
        tuned = add_video_lora(backbone, _LORA.validate_json(metadata["lora"]))
        matrix = stored.pop(_MATRIX)
        is_as_wide = matrix.shape[-1] == backbone.decoder.config.hidden_size
        if (
            not is_as_wide
            or _FLOW_FORMATS.get(len(matrix)) != found
            or stored.keys() != trained_weights(backbone.decoder).keys()
        ):
            raise InputError(f"{file}: does not fit the model")
        backbone.decoder.load_state_dict(stored, strict=False)
    except (OSError, SafetensorError, KeyError, ValidationError, RuntimeError) as error:
        raise InputError(f"{file}: is not whole, or is another model's ({error})") from error
    backbone.injection = FlowInjection(matrix).to(backbone.device).requires_grad_(False)
    return tuned


def _attach_adapter(backbone: Backbone, folder: Path) -> peft.PeftModel:
    try:
        stored = load_file(folder / WEIGHTS)
        config = peft.LoraConfig.from_pretrained(str(folder))
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{folder}: is not a whole adapter ({error})") from error
    config.inference_mode = False
    config.base_model_name_or_path = config.revision = None  # or peft warns of our folder's name
    tuned = _with_lora(backbone, config)
    # peft only warns of missing weights, and would leave an untuned projector in their place.
    if odd := stored.keys() ^ peft.get_peft_model_state_dict(tuned).keys():
        raise InputError(f"{folder / WEIGHTS}: does not fit the model: {min(odd)} is in only one")
    peft.set_peft_model_state_dict(tuned, stored)
    return tuned


def _with_lora(backbone: Backbone, config: peft.LoraConfig) -> peft.PeftModel:
    config._register_custom_module({nn.Linear: InPlaceLora})  # documented, despite its name
    tuned = peft.get_peft_model(backbone.model, config)
    assert isinstance(tuned, peft.PeftModel)
    return tuned


def _unfreeze(weights: Iterable[nn.Parameter]) -> None:
    for weight in weights:
        weight.data = weight.data.float()  # bfloat16 would round small steps away
        weight.requires_grad_()
