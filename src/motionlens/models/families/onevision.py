"""The adapter for LLaVA-OneVision, and for LLaVA-Video once it is converted."""

from collections.abc import Sequence
from dataclasses import replace
from math import isqrt

import torch
from torch import Tensor
from torch.nn import functional

from motionlens.core.example import Box, Example
from motionlens.models.backbone import Layout
from motionlens.models.families.llava import Llava
from motionlens.models.packing import Prompt

POOLINGS = {
    "bilinear": lambda grid: functional.interpolate(grid, -(-grid.shape[-1] // 2), mode="bilinear"),
    "average": lambda grid: functional.avg_pool2d(grid, 2),
    "max": lambda grid: functional.max_pool2d(grid, 2),
}
NEWLINES = ("one_token", "grid", "frame")  # after the video, after each row, after each frame


class OneVision(Llava):
    """The two differ in pooling and newlines. transformers has only OneVision's, the defaults."""

    def project(self, features: Tensor) -> Tensor:
        side = isqrt(features.shape[1])
        grid = self.projector(features).unflatten(1, (side, side)).movedim(-1, 1)
        return POOLINGS[self._pooling](grid).movedim(1, -1)

    def view(self, frame_size: tuple[int, int]) -> Box:
        """Pooling by pairs drops the last row and column of an odd grid."""
        side = self.encoder.config.image_size // self.encoder.config.patch_size
        kept = 1 if self._pooling == "bilinear" else 1 - side % 2 / side
        return 0, 0, kept, kept

    def video_text(self, times: Sequence[float], layout: Layout) -> str:
        """The image token marks the learned newline until `prompt` gives it an id of its own."""
        where = getattr(self.model.config, "mm_newline_position", "one_token")
        video, row, frame = (self.processor.image_token * (where == each) for each in NEWLINES)
        rows, columns = layout
        return ((self.processor.video_token * columns + row) * rows + frame) * len(times) + video

    def prompt(self, example: Example, times: Sequence[float], layout: Layout) -> Prompt:
        prompt, mark = super().prompt(example, times, layout), self.processor.image_token_id
        return replace(prompt, tokens=[self._newline if x == mark else x for x in prompt.tokens])

    def embed(self, tokens: Tensor) -> Tensor:
        is_newline = tokens == self._newline
        words = super().embed(tokens.masked_fill(is_newline, 0))
        return torch.where(is_newline[..., None], self.model.model.image_newline, words)

    @property
    def _pooling(self) -> str:
        return str(getattr(self.model.config, "mm_spatial_pool_mode", "bilinear"))

    @property
    def _newline(self) -> int:
        return int(self.decoder.config.vocab_size)  # the first id that no word has
