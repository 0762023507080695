"""peft's LoRA layer, with less memory traffic."""

from typing import Any

from peft.tuners import lora
from torch import Tensor


class InPlaceLora(lora.Linear):
    """LoRA that adds into the frozen layer's output. peft writes three more tensors that large."""

    def forward(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if self.disable_adapters or self.merged:
            return super().forward(x, *args, **kwargs)
        tokens = x.flatten(0, -2)
        output: Tensor = self.base_layer(tokens)
        for name in self.active_adapters:
            low_rank = self.lora_A[name](self.lora_dropout[name](tokens))
            output.addmm_(low_rank, self.lora_B[name].weight.T.to(output), alpha=self.scaling[name])
        return output.unflatten(0, x.shape[:-1])
