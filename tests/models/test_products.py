import pytest
import torch
from torch import nn

from motionlens.models import products


@pytest.mark.skipif(not products.IS_AVAILABLE, reason="needs MKL and oneDNN")
@pytest.mark.parametrize("uses_one_dnn", [True, False])
@pytest.mark.parametrize("is_frozen", [True, False])
@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize("shape", [(5, 7), (2, 3, 7), (40, 7), (1, 1, 7), (0, 7), (7,)])
def test_a_layer_gives_torchs_own_values_and_gradients(
    shape, has_bias, is_frozen, uses_one_dnn, monkeypatch
):
    monkeypatch.setattr(products, "USES_ONE_DNN", uses_one_dnn)
    torch.manual_seed(0)
    layer, inputs = nn.Linear(7, 4, has_bias).requires_grad_(not is_frozen), torch.randn(shape)
    wanted = [inputs.requires_grad_(), *([] if is_frozen else layer.parameters())]

    def results():
        outputs = layer(inputs)
        if len(shape) == 2:
            outputs += 1  # LoRA flattens its tokens, and adds its term in place
        return outputs, *torch.autograd.grad(outputs.square().sum(), wanted)

    expected = results()
    products.use_fast_products(layer)
    torch.testing.assert_close(results(), expected)
    took_one_dnn = "OneDnn" in layer(inputs).grad_fn.name()
    assert took_one_dnn == (uses_one_dnn and is_frozen and inputs.numel() > 0)
