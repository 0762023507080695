import pytest
import torch
from peft.tuners import lora

from motionlens.models.lora import InPlaceLora
from motionlens.models.tuned import add_adapter
from motionlens.settings.recipe import Lora


@pytest.mark.parametrize("dropout", [0, 0.5])
def test_the_output_and_the_gradients_are_pefts_own(backbone, dropout):
    torch.manual_seed(0)
    add_adapter(backbone, Lora(rank=2, alpha=6, dropout=dropout)).train()
    layer = backbone.decoder.layers[0].mlp.up_proj.cpu()
    assert type(layer) is InPlaceLora
    torch.nn.init.normal_(layer.lora_B["default"].weight)
    x = torch.randn(2, 5, layer.in_features, requires_grad=True)
    trained = [weight for weight in layer.parameters() if weight.requires_grad]

    def run(forward):
        torch.manual_seed(0)
        output = forward(layer, x)
        return output, *torch.autograd.grad(output.square().sum(), [x, *trained])

    torch.testing.assert_close(
        run(InPlaceLora.forward), run(lora.Linear.forward), atol=1e-3, rtol=1e-4
    )
