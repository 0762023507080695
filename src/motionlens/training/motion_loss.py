"""DeltaDirect's motion-vector loss (arXiv 2605.22823, Eq. 1 to 4)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from motionlens.models.footage import ShownClip
from motionlens.motion.tracks import motion_vectors


class MotionLoss(nn.Module):
    """Its head predicts the object's direction from the change in the projector's output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Zeros: the projector feels no pull until the head has found a direction, and the random
        # stream stays that of a run without a head.
        self.weight = nn.Parameter(torch.zeros(2, width))
        self.bias = nn.Parameter(torch.zeros(2))

    def forward(self, visual: Tensor, clips: Sequence[ShownClip]) -> Tensor:
        """The mean over `clips` of Eq. 4, given their frames' visual tokens (F, N, D)."""
        pooled = visual.mean(dim=1)
        return torch.stack(
            [self._of_clip(pooled[list(clip.frames)], clip) for clip in clips]
        ).mean()

    def _of_clip(self, pooled: Tensor, clip: ShownClip) -> Tensor:
        predicted = nn.functional.linear(pooled.diff(dim=0), self.weight, self.bias)  # Eq. 1, 3
        track = clip.examples[0].track
        if track is None:
            return 0 * predicted.sum()  # keeps the head in the graph, as every rank must
        vectors, moving = motion_vectors(track, clip.frame_size)  # Eq. 2
        errors = (predicted - predicted.new_tensor(vectors)).square().sum(dim=1)
        return errors @ errors.new_tensor(moving) / max(1, int(moving.sum()))
