"""Branches that show the decoder the change between frames (Tables 3 and 40 of arXiv 2605.22823).

Unlike a loss, they stay for inference. The paper describes each in a sentence; the sizes are ours.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import pad

from motionlens.core.checkpoints import BRANCH_WEIGHTS
from motionlens.core.errors import InputError
from motionlens.models.boxes import BoxReadout
from motionlens.models.branch import Branch, ZeroLinear

_BOTTLENECK = 64


class AppendedDeltas(Branch):
    """A branch that appends one token for each pair of frames: their mean difference."""

    kind = "appended_deltas"

    def extra_tokens(self, frames: int) -> int:
        return frames - 1

    def forward(self, _: Tensor, tokens: Tensor) -> list[Tensor]:
        return [*tokens, _means(tokens).diff(dim=0)]


class Residual(Branch):
    """A branch that adds to each token its change since the last frame, through a bottleneck."""

    kind = "residual"

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inject = _bottleneck(width)

    def forward(self, _: Tensor, tokens: Tensor) -> list[Tensor]:
        return list(tokens + self.inject(tokens.diff(dim=0, prepend=tokens[:1])))


class DualStream(Branch):
    """A branch that adds to each token its frame's mean change before and after the projector."""

    kind = "dual_stream"

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fuse = _bottleneck(width)

    def forward(self, features: Tensor, tokens: Tensor) -> list[Tensor]:
        deltas = torch.cat([_means(features), _means(tokens)], dim=-1).diff(dim=0)
        fused = self.fuse(pad(deltas, (0, 0, 1, 0)))
        return [frame + change for frame, change in zip(tokens, fused, strict=True)]


BRANCHES: dict[str, Callable[[int], Branch]] = {
    AppendedDeltas.kind: lambda _: AppendedDeltas(),
    Residual.kind: Residual,
    DualStream.kind: DualStream,
    BoxReadout.kind: BoxReadout,
}


def save_branch(branch: Branch, folder: Path) -> None:
    weights = {name: x.cpu().clone() for name, x in branch.state_dict().items()}
    save_file(weights, folder / BRANCH_WEIGHTS, metadata={"kind": branch.kind})


def load_branch(folder: Path, width: int) -> Branch | None:
    if not (file := folder / BRANCH_WEIGHTS).exists():
        return None
    try:
        with safe_open(file, "pt") as stored:
            branch = BRANCHES[stored.metadata()["kind"]](width)
        branch.load_state_dict(load_file(file))
    except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{file}: is not a whole branch for this model ({error})") from error
    return branch


def _means(frames: Tensor) -> Tensor:
    return frames.flatten(1, -2).mean(dim=1)


def _bottleneck(width: int) -> nn.Module:
    """Build an MLP whose output is zero until it is trained."""
    return nn.Sequential(nn.LazyLinear(_BOTTLENECK), nn.GELU(), ZeroLinear(width))
