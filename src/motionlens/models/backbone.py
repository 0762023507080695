"""Backbone: what training and evaluation need of a Video-LLM. Only adapters know a family."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText, AutoProcessor, Cache

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.core.settings import Precision
from motionlens.models import attention
from motionlens.models.packing import Batch


def question_text(example: Example) -> str:
    """The question as SmolVLM saw its kind in training; larger models are not particular."""
    if not example.options:
        return example.question
    if not example.lettered:
        return f"Question: {example.question}\nAnswer with one word."
    lines = map("{}. {}\n".format, example.replies, example.options)
    return f"Question: {example.question}\nChoices:\n{''.join(lines)}Answer with the letter."


def _fastest(device: torch.device) -> Precision:
    """Emulated bfloat16 is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return "bfloat16" if native else "float32"


class Backbone(ABC):
    """frames -> encode -> features -> project -> visual tokens -> decode -> logits."""

    # Where the three parts are in the transformers model.
    encoder_path: ClassVar[str]
    projector_path: ClassVar[str]
    decoder_path: ClassVar[str]

    def __init__(self, folder: Path, frame_size: int | None, precision: Precision) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.precision = _fastest(self.device) if precision == "auto" else precision
        self.processor: Any = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        self.tokenizer = self.processor.tokenizer
        self.model: Any = AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )
        self.model.to(self.device).requires_grad_(False).eval()
        if self.device.type == "cpu":  # on a GPU, many small kernels would cost more than they save
            self.decoder.set_attn_implementation(attention.NAME)

    @property
    def encoder(self) -> Any:
        return self.model.get_submodule(self.encoder_path)

    @property
    def projector(self) -> nn.Module:
        return self.model.get_submodule(self.projector_path)

    @property
    def decoder(self) -> Any:
        return self.model.get_submodule(self.decoder_path)

    @property
    def embed(self) -> nn.Module:
        return self.model.get_input_embeddings()

    @property
    @abstractmethod
    def placeholder(self) -> int:
        """The token that stands for a visual token in a prompt."""

    @property
    @abstractmethod
    def end_of_turn(self) -> int:
        """The token that ends a reply."""

    @abstractmethod
    def encode(self, frames: NDArray[np.uint8]) -> Tensor:
        """(T, H, W, 3) -> the frozen encoder's features (T, M, Dv), each from its own frame."""

    @abstractmethod
    def project(self, features: Tensor) -> Tensor:
        """(T, M, Dv) -> the visual tokens (T, N, D)."""

    @abstractmethod
    def prompt_text(self, example: Example, times: Sequence[float]) -> str:
        """The chat up to the reply, with N placeholders for each of the frames at `times`."""

    @abstractmethod
    def reply_tokens(self, reply: str) -> list[int]:
        """A reply as it follows the prompt, without the end of the turn."""

    def prompt(self, example: Example, times: Sequence[float]) -> list[int]:
        for token in self.tokenizer.all_special_tokens:
            if token in question_text(example) + example.answer:
                raise InputError(f"{example.id}: holds {token}, which the model reserves")
        tokens = self.tokenize(self.prompt_text(example, times))
        if len(tokens) > (limit := self.decoder.config.max_position_embeddings):
            raise InputError(
                f"{example.id}: its prompt has {len(tokens)} tokens, and the model takes {limit}; "
                "lower clips.shown"
            )
        return tokens

    def autocast(self) -> torch.autocast:
        """Only matrix products lose precision: weights and the residual stream stay in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16")

    def tokenize(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, batch: Batch, cache: Cache | None = None) -> Tensor:
        """The last hidden states (B, L, D). The batch is appended to `cache`, if there is one."""
        with self.autocast():
            output = self.decoder(
                inputs_embeds=batch.embeddings,
                position_ids=batch.positions,
                attention_mask=batch.bias[:, None],
                cache=cache,
                use_cache=cache is not None,
            )
        return output.last_hidden_state

    def logits(self, hidden: Tensor) -> Tensor:
        """Apart from `decode`, so that only the few positions that matter pay for them."""
        return self.model.get_output_embeddings()(hidden).float()
