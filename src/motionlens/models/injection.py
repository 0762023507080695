"""Flow injection: each visual token gains a learned vector for the motion under it."""

from typing import Any

import torch
from torch import Tensor, nn


class FlowInjection(nn.Module):
    """A map from a token's flow channels to a vector. With no bias, no motion adds nothing."""

    scale: Tensor

    def __init__(self, vectors: Tensor, scale: float = 1) -> None:
        """Take `vectors` (C, D) in units of `scale`, so one learning rate suits any model."""
        super().__init__()
        self.vectors = nn.Parameter(vectors.float())
        self.channels = len(vectors)  # kept, since ZeRO-3 empties a weight between its uses
        self.register_buffer("scale", self.vectors.new_tensor(scale))

    @classmethod
    def from_words(cls, words: Tensor, tokens: Tensor, size: float) -> "FlowInjection":
        """Start from a vector for each channel's name, at `size` times that of `tokens`."""
        centred = (words - words.mean(dim=0)).float()
        return cls(size * centred / rms(centred), scale=rms(tokens.float()).item())

    @property
    def matrix(self) -> Tensor:
        return self.scale * self.vectors

    def forward(self, tokens: Tensor, channels: Tensor) -> Tensor:
        """Add the flow's vectors. Qwen3-VL's tokens have a further DeepStack part, left as is."""
        added = channels.to(self.vectors) @ self.matrix
        return tokens + nn.functional.pad(added, (0, tokens.shape[-1] - added.shape[-1])).to(tokens)


class VideoGate:
    """A gate that turns LoRA off in rows without a video, so they get the base model's logits."""

    def __init__(self, decoder: nn.Module) -> None:
        self.videos: Tensor | None = None  # (B,) of bool. It outlives a pass, for checkpointing
        for name, module in decoder.named_modules():
            if ".lora_A." in name:
                module.register_forward_hook(self._apply)

    def _apply(self, _: nn.Module, __: Any, low_rank: Tensor) -> Tensor:
        if self.videos is None:
            return torch.zeros_like(low_rank)
        rows = low_rank.view(len(self.videos), -1)
        return (rows * self.videos[:, None].to(rows)).view_as(low_rank)


def rms(values: Tensor) -> Tensor:
    return values.square().mean().sqrt()
