import pytest
import torch
from torch import nn

from motionlens.models.products import IS_AVAILABLE, use_one_dnn


@pytest.mark.skipif(not IS_AVAILABLE, reason="needs oneDNN on x86")
@pytest.mark.parametrize("is_frozen", [True, False])
@pytest.mark.parametrize("shape", [(5, 7), (2, 3, 7), (0, 7), (7,)])
def test_a_layer_gives_torchs_own_values_and_gradients(shape, is_frozen):
    layer, inputs = nn.Linear(7, 4).requires_grad_(not is_frozen), torch.randn(shape)
    wanted = [inputs.requires_grad_(), *([] if is_frozen else layer.parameters())]

    def results():
        outputs = layer(inputs)
        return outputs, *torch.autograd.grad(outputs.square().sum(), wanted)

    expected = results()
    use_one_dnn(layer)
    found = results()
    torch.testing.assert_close(found, expected)
    assert ("_Product" in found[0].grad_fn.name()) == (is_frozen and inputs.numel() > 0)
