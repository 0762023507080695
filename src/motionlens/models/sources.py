"""Where a Backbone gets its model and its processor: from a folder, or from a caller's memory."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import AutoModelForImageTextToText, AutoProcessor, PreTrainedConfig

from motionlens.core.errors import InputError
from motionlens.core.files import write_json
from motionlens.models.checkpoints import FAMILIES, SAFE_LOADING
from motionlens.models.label import LABEL, Label


@dataclass(frozen=True)
class Stored:
    """A checkpoint's folder."""

    folder: Path

    @property
    def name(self) -> str:
        return str(self.folder.resolve())

    @property
    def device(self) -> torch.device:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")

    def new_processor(self) -> Any:
        return AutoProcessor.from_pretrained(self.folder, trust_remote_code=False)

    def new_model(self, as_stored: bool) -> Any:
        model, loading = AutoModelForImageTextToText.from_pretrained(
            self.folder,
            dtype="auto" if as_stored else torch.float32,
            output_loading_info=True,
            **SAFE_LOADING,
        )
        if missing := loading["missing_keys"]:  # transformers would leave them random
            raise InputError(f"{self.name}: its weights lack {min(missing)}")
        return model


class Borrowed:
    """A caller's transformers or peft model. Each copy of it shares its weights' memory."""

    def __init__(self, model: Any, processor: Any = None) -> None:
        self.model, self.inner = model, inner_model(model)
        self.family = family_of(model)
        self.name = Path(self.inner.name_or_path).name or type(self.inner).__name__
        self.label: Label | None = getattr(self.inner, "motionlens_label", None)
        weights = list(self.inner.parameters())
        self.device = weights[0].device
        self.precision = str(max(weights, key=torch.numel).dtype).removeprefix("torch.")
        is_spread = any(x.device != self.device or not x.numel() for x in weights)
        refusals = {
            "is spread over several devices; put it on one": is_spread,
            "is quantized; load the model that it was made from": getattr(
                self.inner, "is_quantized", False
            ),
            "is a flow repair; give its folder instead": hasattr(self.inner, "flow_injection"),
            "has a learned prompt, which we cannot show it": _has_learned_prompt(model),
        }
        for cause in filter(refusals.get, refusals):
            raise InputError(f"{self.name}: {cause}")
        self._processor = processor or self._own_processor()

    def _own_processor(self) -> Any:
        try:
            return AutoProcessor.from_pretrained(self.inner.name_or_path, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.name}: its processor cannot be found; pass it too") from error

    def new_processor(self) -> Any:
        return deepcopy(self._processor)

    def new_model(self, as_stored: bool = True) -> Any:
        return _shell(self.inner, lambda weight: weight)

    def save(self, folder: Path) -> None:
        """Write it whole. A peft model is merged in float32, since bfloat16 would round it."""
        from peft.tuners.tuners_utils import BaseTunerLayer

        is_peft = self.model is not self.inner
        if not is_peft and any(isinstance(x, BaseTunerLayer) for x in self.model.modules()):
            raise InputError(
                f"{self.name}: has adapters; pass the peft model, such as trainer.model"
            )
        how: Any = {"dtype": torch.float32, "copy": True} if is_peft else {}
        model = _shell(self.model, lambda weight: weight.to("cpu", **how))
        (model.merge_and_unload() if is_peft else model).save_pretrained(folder)
        self._processor.save_pretrained(folder)
        if was := self.label:
            label = Label(base=None, frames=was.frames, run=was.run, trained_on=was.trained_on)
            write_json(folder / LABEL, label.model_dump(mode="json"))


Source = Stored | Borrowed


def inner_model(model: Any) -> Any:
    """Return the transformers model within a peft model, with its adapters, or else the model."""
    return model.get_base_model() if hasattr(type(model), "get_base_model") else model


def family_of(model: Any) -> str:
    family = getattr(getattr(inner_model(model), "config", None), "model_type", None)
    if family not in FAMILIES or not hasattr(inner_model(model), "lm_head"):
        accepted = f"AutoModelForImageTextToText's {', '.join(FAMILIES)}, or a peft model of one"
        raise InputError(f"{type(model).__name__}: has no adapter; accepted: {accepted}")
    return str(family)


def _has_learned_prompt(model: Any) -> bool:
    return any(x.is_prompt_learning for x in getattr(model, "peft_config", {}).values())


def _shell(model: nn.Module, values_of: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """Copy a model's modules and config, and not its tensors, so that our changes stay ours.

    deepcopy would also copy its hooks, and refuses a model that accelerate has prepared.
    """
    copies: dict[int, Any] = {}

    def copied(part: Any) -> Any:
        if id(part) not in copies:
            copies[id(part)] = new_copy(part)
        return copies[id(part)]

    def new_copy(part: Any) -> Any:
        if isinstance(part, nn.Parameter):
            return nn.Parameter(values_of(part.detach()), requires_grad=False)
        if isinstance(part, PreTrainedConfig):
            return deepcopy(part, copies)
        if not isinstance(part, nn.Module):
            return copy(part) if isinstance(part, dict | set | list) else part
        module = object.__new__(type(part))
        vars(module).update({name: copied(x) for name, x in vars(part).items()})
        for name in "_modules", "_parameters":
            vars(module)[name] = {key: copied(x) for key, x in vars(part)[name].items()}
        return module

    return copied(model)
