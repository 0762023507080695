"""The adapter for SmolVLM and SmolVLM2."""

from collections.abc import Sequence
from math import isqrt
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import avg_pool2d
from transformers.video_utils import VideoMetadata

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.core.settings import Precision
from motionlens.models.backbone import Backbone, question_text

_TICKS_PER_SECOND = 1000


class SmolVLM(Backbone):
    """With a `frame_size` below the model's own, the encoder runs *widened*.

    It sees a smaller frame under an averaged position table, and each of its outputs is repeated
    to fill the native grid. The decoder still gets all of its tokens, without which it is blind.
    """

    encoder_path = "model.vision_model"
    projector_path = "model.connector"
    decoder_path = "model.text_model"

    def __init__(self, folder: Path, frame_size: int | None, precision: Precision) -> None:
        super().__init__(folder, frame_size, precision)
        native, patch = self.encoder.config.image_size, self.encoder.config.patch_size
        sizes = [size for size in range(patch, native + 1, patch) if native % size == 0]
        if frame_size and frame_size not in sizes:
            raise InputError(
                f"models: frame_size: {frame_size} does not suit {folder.resolve()}; "
                f"accepted: {', '.join(map(str, sizes))}"
            )
        self._widening = native // (frame_size or native)
        if frame_size:
            self.processor.video_processor.size = {"height": frame_size, "width": frame_size}
            self.processor.video_processor.max_image_size = {"longest_edge": frame_size}

    @property
    def placeholder(self) -> int:
        return int(self.processor.image_token_id)

    @property
    def end_of_turn(self) -> int:
        return int(self.tokenizer.convert_tokens_to_ids(self.processor.end_of_utterance_token))

    @torch.no_grad()
    def encode(self, frames: NDArray[np.uint8]) -> Tensor:
        pixels = self.processor.video_processor(
            videos=[frames],
            do_sample_frames=False,
            input_data_format="channels_last",
            return_tensors="pt",
        ).pixel_values[0]
        embeddings = self.encoder.embeddings
        patches = embeddings.patch_embedding(pixels.to(self.device))
        table = _grid(embeddings.position_embedding.weight[None]).permute(0, 3, 1, 2)
        tokens = (patches + avg_pool2d(table, self._widening)).flatten(2).transpose(1, 2)
        with self.autocast():
            hidden = self.encoder.encoder(inputs_embeds=tokens).last_hidden_state
        return self.encoder.post_layernorm(hidden)

    def project(self, features: Tensor) -> Tensor:
        grid = _grid(features).repeat_interleave(self._widening, 1)
        return self.projector(grid.repeat_interleave(self._widening, 2).flatten(1, 2))

    def prompt_text(self, example: Example, times: Sequence[float]) -> str:
        content = [{"type": "video"}, {"type": "text", "text": question_text(example)}]
        chat = self.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        ticks = [round(time * _TICKS_PER_SECOND) for time in times]
        metadata = VideoMetadata(ticks[-1] + 1, fps=_TICKS_PER_SECOND, frames_indices=ticks)
        frames = self.processor.replace_video_token({"video_metadata": [metadata]}, 0)
        # The model was taught to open its reply to a closed question this way.
        opening = " Answer:" if example.options else ""
        return chat.replace(self.processor.video_token, frames, 1) + opening

    def reply_tokens(self, reply: str) -> list[int]:
        return self.tokenize(f" {reply}")


def _grid(tokens: Tensor) -> Tensor:
    """(T, M, D) -> (T, rows, columns, D)."""
    side = isqrt(tokens.shape[1])
    return tokens.reshape(len(tokens), side, side, -1)
