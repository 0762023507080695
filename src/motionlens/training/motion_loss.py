"""DeltaDirect's motion-vector loss (arXiv 2605.22823, Eq. 1 to 4)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from motionlens.core.errors import InputError
from motionlens.models.footage import ShownClip
from motionlens.motion.tracks import fused, motion_vectors


class MotionLoss(nn.Module):
    """Its head predicts the object's direction from the change in the projector's output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Zeros: the projector feels no pull until the head has found a direction, and the random
        # stream stays that of a run without a head.
        self.weight = nn.Parameter(torch.zeros(2, width))
        self.bias = nn.Parameter(torch.zeros(2))

    def forward(self, visual: Sequence[Tensor], clips: Sequence[ShownClip]) -> Tensor:
        """The mean over `clips` of Eq. 4, given each frame's visual tokens (*layout, D)."""
        width = self.weight.shape[1]  # what lies beyond it is Qwen3-VL's DeepStack
        pooled = torch.stack([frame.flatten(0, -2)[:, :width].mean(dim=0) for frame in visual])
        return torch.stack(
            [self._of_clip(pooled[list(clip.frames)], clip) for clip in clips]
        ).mean()

    def _of_clip(self, pooled: Tensor, clip: ShownClip) -> Tensor:
        predicted = nn.functional.linear(pooled.diff(dim=0), self.weight, self.bias)  # Eq. 1, 3
        track = clip.examples[0].track
        if track is None:
            return 0 * predicted.sum()  # keeps the head in the graph, as every rank must
        if len(pooled) == 1:
            raise InputError("clips.shown: the model fuses its frames into one; show it 3 or more")
        vectors, moving = motion_vectors(fused(track, len(pooled)), clip.frame_size)  # Eq. 2
        errors = (predicted - predicted.new_tensor(vectors)).square().sum(dim=1)
        return errors @ errors.new_tensor(moving) / max(1, int(moving.sum()))
