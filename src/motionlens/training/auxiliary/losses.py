"""What is supervised at a tap (section 5 and appendix E.1.11 of arXiv 2605.22823).

A loss is built from its settings and the tap's width, and takes all the clips of a pass.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from motionlens.models.frames import ShownClip
from motionlens.settings.recipe import Auxiliary
from motionlens.training.auxiliary.parts import DISTANCES, HEADS, OPERATORS, POOLINGS
from motionlens.training.auxiliary.steps import Steps, steps_of

_MOST_FRAMES = 256  # that the settings allow


class Tapped(NamedTuple):
    """A clip's states at a tap."""

    clip: ShownClip
    states: Tensor  # (frames, *layout, D), or at the readout (questions, D)
    share: float  # of the pass, in which every scene weighs the same


class _OnDeltas(nn.Module):
    def __init__(self, settings: Auxiliary, width: int) -> None:
        super().__init__()
        self.operator, self._pool = OPERATORS[settings.operator](width), POOLINGS[settings.pooling]

    def deltas(self, tapped: Tapped) -> tuple[Tensor, Steps]:
        """Return Eq. 1's deltas and the true steps. The readout has no frames: it spans all."""
        clip, states, _ = tapped
        if states.ndim == 2:
            return states.mean(dim=0)[None, None], steps_of(clip, states, ends_only=True)
        steps = steps_of(clip, states)
        return self._pool(self.operator(states[:-1], states[1:]), steps.regions), steps


class MotionVector(_OnDeltas):
    """DeltaDirect: a head predicts each step's direction from the change (Eq. 3 and 4)."""

    def __init__(self, settings: Auxiliary, width: int) -> None:
        super().__init__(settings, width)
        self.head, self._distance = HEADS[settings.head](2), DISTANCES[settings.distance]

    def forward(self, clips: Sequence[Tapped]) -> Tensor:
        return torch.stack([tapped.share * self._of_clip(tapped) for tapped in clips]).sum()

    def _of_clip(self, tapped: Tapped) -> Tensor:
        deltas, steps = self.deltas(tapped)
        return (self._distance(self.head(deltas), steps.vectors) * steps.weights).sum()


class AuthorsMotionVector(MotionVector):
    """DeltaDirect as its authors' code has it: a random head, and a mean over the moving steps."""

    def __init__(self, settings: Auxiliary, width: int) -> None:
        super().__init__(settings, width)
        self.head = HEADS[settings.head](2, last=nn.LazyLinear)
        self._terms = 2 if settings.distance == "mse" else 1  # their mean is over x and y too

    def forward(self, clips: Sequence[Tapped]) -> Tensor:
        distances = [
            self._distance(self.head(deltas), steps.vectors)[steps.weights > 0]
            for deltas, steps in map(self.deltas, clips)
        ]
        moving = torch.cat(distances)
        return moving.sum() / (self._terms * max(1, len(moving)))


class Equivariance(_OnDeltas):
    """A loss with no head: any two deltas of a pass should be as alike as their directions."""

    def forward(self, clips: Sequence[Tapped]) -> Tensor:
        deltas, vectors = [], []
        for change, steps in map(self.deltas, clips):
            moving = steps.weights > 0
            deltas.append(normalize(change.expand(*moving.shape, -1)[moving], dim=-1))
            vectors.append(steps.vectors[moving])
        changes, true = torch.cat(deltas), torch.cat(vectors)
        return (changes @ changes.T - true @ true.T).square().sum() / max(1, len(true) ** 2)


class FrameOrder(nn.Module):
    """A loss whose head predicts each frame's place in its clip. It needs no track."""

    def __init__(self, settings: Auxiliary, _: int) -> None:
        super().__init__()
        self.head = HEADS[settings.head](_MOST_FRAMES)

    def forward(self, clips: Sequence[Tapped]) -> Tensor:
        losses = []
        for _, states, share in clips:
            logits = self.head(states.flatten(1, -2).mean(dim=1))[:, : len(states)]
            order = torch.arange(len(states), device=states.device)
            losses.append(share * cross_entropy(logits, order))
        return torch.stack(losses).sum()


LOSSES: dict[str, Callable[[Auxiliary, int], nn.Module]] = {
    "motion_vector": MotionVector,
    "equivariance": Equivariance,
    "frame_order": FrameOrder,
}
AUTHORS_LOSSES: Mapping[str, Callable[[Auxiliary, int], nn.Module]] = ChainMap(
    {"motion_vector": AuthorsMotionVector}, LOSSES
)
