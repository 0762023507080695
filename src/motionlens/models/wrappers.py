"""Looking through what other software wraps a model in: peft, torch.compile and DDP.

peft puts its adapters into the very model that it is given. So the variable that a caller thinks
of as the base runs the adapters too.
"""

from typing import Any

from accelerate.utils import extract_model_from_parallel
from peft import PeftMixedModel, PeftModel
from peft.tuners.tuners_utils import BaseTuner, BaseTunerLayer
from peft.utils import AuxiliaryTrainingWrapper
from torch import nn

from motionlens.core.errors import InputError
from motionlens.models.checkpoints import FAMILIES

_KEEP_THE_BASE = True, False, "gaussian", "eva", "orthogonal"  # of LoRA's `init_lora_weights`


def unwrapped(model: Any) -> Any:
    """Return the transformers or peft model within a compiled or parallel one."""
    if not isinstance(model, nn.Module):
        return model
    within = extract_model_from_parallel(model, keep_torch_compile=False)
    return model if within is model else unwrapped(within)


def is_peft(model: Any) -> bool:
    return isinstance(model, PeftModel | PeftMixedModel)


def inner_model(model: Any) -> Any:
    """Return the transformers model within any wrappers, with the adapters that are in it."""
    if isinstance(model := unwrapped(model), PeftModel):
        return inner_model(model.get_base_model())
    if isinstance(model, PeftMixedModel):
        return inner_model(model.base_model)
    return inner_model(model.model) if isinstance(model, BaseTuner) else model  # as `base_model` is


def family_of(model: Any) -> str:
    family = getattr(getattr(inner_model(model), "config", None), "model_type", None)
    if family not in FAMILIES or not hasattr(inner_model(model), "lm_head"):
        accepted = f"AutoModelForImageTextToText's {', '.join(FAMILIES)}, or a peft model of one"
        raise InputError(f"{type(unwrapped(model)).__name__}: has no adapter; accepted: {accepted}")
    return str(family)


def has_learned_prompt(model: Any) -> bool:
    return any(x.is_prompt_learning for x in getattr(model, "peft_config", {}).values())


def adapter_layers(model: nn.Module) -> list[Any]:
    """List the modules that peft has put into a model: adapters, and `modules_to_save`."""
    return [x for x in model.modules() if isinstance(x, BaseTunerLayer | AuxiliaryTrainingWrapper)]


def disable_adapters(shell: nn.Module) -> None:
    """Switch off the adapters of a copy that shares its weights with the caller's model."""
    for layer in adapter_layers(shell):
        layer.enable_adapters(False)
        if isinstance(layer, BaseTunerLayer) and layer.merged:
            for weight in layer.get_base_layer().parameters():
                weight.data = weight.data.clone()  # since unmerging subtracts in place
            layer.unmerge()


def change_to_the_base(model: Any) -> str | None:
    """Say how a peft model has changed its base's own weights, if it has."""
    for config in model.peft_config.values():
        if (bias := getattr(config, "bias", "none")) != "none":
            return f"bias={bias!r} trains its biases"
        if (start := getattr(config, "init_lora_weights", True)) not in _KEEP_THE_BASE:
            return f"init_lora_weights={start!r} rewrites its weights"
    inner = inner_model(model)
    added = {
        weight
        for layer in adapter_layers(inner)
        for name in layer.adapter_layer_names
        if isinstance(part := getattr(layer, name, None), nn.Module)
        for weight in part.parameters()
    }
    trained = (name for name, x in inner.named_parameters() if x.requires_grad and x not in added)
    return next((f"its {name} is trained too" for name in trained), None)
