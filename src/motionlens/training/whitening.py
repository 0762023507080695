"""Taking optimiser steps as if each trained layer's inputs were whitened.

Nearly all of a layer's input is the same from clip to clip, and a plain step mostly moves the
layer's response to that. Here a weight is `start + change @ P`, where P shrinks the directions of
large second moment, and the optimiser sees `change`. The saved weights are ordinary ones.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from motionlens.core.example import Example
from motionlens.models.features import features_of
from motionlens.models.frames import load_frames
from motionlens.settings.recipe import Whitening
from motionlens.training.objective import Objective

Scenes = Sequence[Sequence[Example]]

_OUTLIERS = 5  # the decoder's few massive activations would swamp a typical variance
_FEATURE_SCENES = 256  # a frame gives one sample of its mean, so these need more scenes
_FRAME_WEIGHT = 4  # what is shared by a whole frame adds up over its tokens


class _Whitened(nn.Module):
    start: Tensor
    whitener: Tensor

    def __init__(self, start: Tensor, whitener: Tensor) -> None:
        super().__init__()
        self.register_buffer("start", start.detach().clone())
        self.register_buffer("whitener", whitener)

    def forward(self, change: Tensor) -> Tensor:
        # A projector's input may be several features side by side: each is whitened alike.
        blocks = change.reshape(-1, len(self.whitener)).to(self.whitener.dtype)
        return self.start + (blocks @ self.whitener).view_as(change)

    def right_inverse(self, weight: Tensor) -> Tensor:
        return torch.zeros_like(weight)


def whitener(moment: Tensor, damping: float) -> Tensor:
    """Compute (I + moment / floor) ^ -1/2, where the floor is `damping` typical variances."""
    variances, axes = torch.linalg.eigh(moment)
    variances = variances.clamp(min=0)
    floor = damping * variances[:-_OUTLIERS].mean()
    return axes * (1 + variances / floor).rsqrt() @ axes.T


@contextmanager
def whitened(objective: Objective, scenes: Scenes, settings: Whitening | None) -> Iterator[None]:
    """Reparametrise the LoRA inputs and the projector's first layer, from the first `scenes`."""
    layers, dtype = {}, getattr(torch, objective.backbone.precision)
    if settings:
        for layer, moment in _lora_moments(objective, scenes[: settings.scenes]).items():
            matrix = whitener(moment, settings.lora_damping)
            layers[layer] = _Whitened(layer.weight @ matrix, matrix.to(dtype))
        if isinstance(first := _first_projector_layer(objective), nn.Linear):  # and not a norm
            moment = _feature_moment(objective, scenes[:_FEATURE_SCENES])
            matrix = whitener(moment, settings.projector_damping)
            layers[first] = _Whitened(first.weight, matrix.to(dtype))
    for layer, parametrisation in layers.items():
        parametrize.register_parametrization(layer, "weight", parametrisation)
    with torch.enable_grad():
        yield
    for layer in layers:
        parametrize.remove_parametrizations(layer, "weight")


def _first_projector_layer(objective: Objective) -> nn.Module | None:
    for module in objective.backbone.projector.modules():
        if any(weight.requires_grad for weight in module.parameters(recurse=False)):
            return module
    return None


@torch.no_grad()
def _lora_moments(objective: Objective, scenes: Scenes) -> dict[nn.Linear, Tensor]:
    moments: dict[nn.Linear, Tensor] = {}

    def add(layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        tokens = inputs[0].flatten(0, -2).float()
        with torch.autocast(tokens.device.type, enabled=False):
            moments[layer] = moments.get(layer, 0) + tokens.T @ tokens

    objective.eval()
    with ExitStack() as hooks:
        for name, module in objective.named_modules():
            if ".lora_A." in name:
                hooks.enter_context(module.register_forward_pre_hook(add))
        for scene in scenes:
            objective([scene])
    return moments


@torch.no_grad()
def _feature_moment(objective: Objective, scenes: Scenes) -> Tensor:
    total = torch.zeros(())
    for scene in scenes:
        loaded = load_frames(scene, objective.backbone.fuse)
        features = torch.stack(features_of(loaded, objective.backbone, objective.cache))
        tokens, frames = features.flatten(0, 1), features.mean(dim=1)
        total = total + tokens.T @ tokens / len(tokens)
        total = total + _FRAME_WEIGHT * frames.T @ frames / len(frames)
    return total
