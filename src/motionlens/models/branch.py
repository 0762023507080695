"""Branch: a module beside the projector, which changes the tokens that the decoder is shown."""

from torch import nn


class ZeroLinear(nn.LazyLinear):
    """A lazy linear layer that starts at zero, and draws nothing from the random stream."""

    def reset_parameters(self) -> None:
        for weight in () if self.has_uninitialized_params() else self.parameters():
            nn.init.zeros_(weight)


class Branch(nn.Module):
    """A module from a clip's features and tokens (T, *layout, D) to the blocks that are shown."""

    kind: str

    def extra_tokens(self, frames: int) -> int:
        return 0
