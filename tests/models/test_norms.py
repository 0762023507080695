import pytest
import torch
from torch import nn
from transformers.models.llama.modeling_llama import LlamaRMSNorm

from motionlens.models.norms import FastRmsNorm, use_fast_norms


@pytest.mark.parametrize("is_halved", [False, True])
@pytest.mark.parametrize("is_frozen", [True, False])
@pytest.mark.parametrize("size", [1e-4, 1, 1e3])  # from under epsilon to a massive activation
def test_a_norm_gives_its_layer_transformers_own_values_and_gradients(size, is_frozen, is_halved):
    torch.manual_seed(0)
    layers = nn.Sequential(LlamaRMSNorm(24, eps=1e-5), nn.Linear(24, 5)).requires_grad_(
        not is_frozen
    )
    nn.init.normal_(layers[0].weight)
    states = (size * torch.randn(2, 7, 24)).requires_grad_()
    wanted = [states, *([] if is_frozen else layers.parameters())]

    def results():
        with torch.autocast("cpu", torch.bfloat16, is_halved):
            outputs = layers(states)
        return outputs, *torch.autograd.grad(outputs.float().square().sum(), wanted)

    expected = results()
    use_fast_norms(layers)
    assert ("FrozenNorm" in layers[0](states).grad_fn.name()) == is_frozen
    for found, stock in zip(results(), expected, strict=True):
        assert (found - stock).float().norm() <= 1e-5 * stock.float().norm()


def test_the_last_norm_stays_in_float32_for_the_output_head(backbone):
    if backbone.device.type == "cpu":
        assert type(backbone.decoder.layers[0].input_layernorm) is FastRmsNorm
    assert type(backbone.decoder.norm) is LlamaRMSNorm
