"""The states that are stored, and steering, against the stock model of every family."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support.small import ALL, STOCK, assert_same
from support.stock import stock_inputs

from motionlens.analysis.recording import record
from motionlens.analysis.steering import Intervention, steer
from motionlens.core.modirect import LETTERS
from motionlens.evaluation.asking import ask, pack
from motionlens.models.loading import load_backbone


@pytest.fixture
def backbone(folders, family):
    return load_backbone(folders[family] / "model")


@pytest.fixture(scope="module")
def asked(bench):
    """Three clips. The last has fewer questions, so its pack is padded."""
    return [x for x in bench if x.task == LETTERS and x.rotation < 2][:5]


def relative(scores):
    return np.asarray(scores) - np.asarray(scores)[..., :1]


@pytest.mark.parametrize("family", ALL)
def test_the_last_lens_layer_is_the_models_logits_and_batched_equals_single(backbone, asked):
    records, taps = record(backbone, asked, 2)
    assert_same(records, ask(backbone, asked, 2))
    scores = [x.option_scores for x in records]
    assert relative(taps["lens"][-1]) == pytest.approx(relative(scores), abs=1e-3)
    assert relative(taps["lens"][0]) != pytest.approx(relative(scores), abs=1e-2)
    for tap, single in record(backbone, asked[-1:], 1)[1].items():
        last = taps[tap][-1:] if tap in ("encoder", "projector") else taps[tap][:, -1:]
        assert single == pytest.approx(last, abs=1e-3)


@pytest.mark.parametrize("family", ALL)
def test_each_layers_lens_is_normed_by_that_layers_own_statistics(backbone, asked):
    _, taps = record(backbone, asked[:1], 1)
    states, norm = taps["readout"][:, 0], backbone.decoder.norm
    config = backbone.model.config.get_text_config()
    normed = states / np.sqrt((states**2).mean(axis=1, keepdims=True) + config.rms_norm_eps)
    gain = norm.weight + config.model_type.startswith("gemma")  # which stores the gain less one
    (question,) = pack(backbone, asked[:1], None).questions
    head = backbone.model.get_output_embeddings().weight[question.deciding_tokens] * gain
    assert taps["lens"][:, 0] == pytest.approx(normed @ head.numpy().T, abs=1e-3)


@pytest.mark.parametrize("family", STOCK)
def test_the_taps_are_the_stock_models_states(backbone, asked):
    _, taps = record(backbone, asked[:1], 1)
    inputs = stock_inputs(backbone, asked[0])
    is_visual = inputs.input_ids[0] == backbone.placeholder
    if backbone.model.config.model_type == "llava_onevision":  # its last is a newline
        is_visual[is_visual.nonzero()[-1]] = False
    with torch.no_grad():
        embedded, first, *_ = backbone.model(**inputs, output_hidden_states=True).hidden_states
    steps, width = taps["visual"].shape[2:]

    def pooled(states):
        return states[0, is_visual].reshape(steps, -1, width).mean(dim=1).numpy()

    assert taps["projector"][0, :, :width] == pytest.approx(pooled(embedded), abs=1e-3)
    assert taps["visual"][0, 0] == pytest.approx(pooled(first), abs=1e-3)
    assert taps["readout"][0, 0] == pytest.approx(first[0, -1].numpy(), abs=1e-3)


@pytest.mark.parametrize("family", ALL)
def test_zero_steering_changes_nothing_and_a_shift_equals_one_in_the_prompts_own_pass(
    backbone, asked
):
    shift = np.linspace(-3, 3, backbone.decoder.config.hidden_size, dtype=np.float32)
    trials = {
        "zero": Intervention(lambda _, state, __: state + 0 * shift, {1: "geometry"}),
        "shift": Intervention(lambda _, state, __: state + shift, {1: "geometry"}),
    }
    steered = steer(backbone, asked, trials)
    zero, shifted = (relative([x.option_scores for x in steered if x.task == y]) for y in trials)
    assert zero == pytest.approx(
        relative([x.option_scores for x in ask(backbone, asked, 1)]), abs=1e-3
    )
    assert shifted != pytest.approx(zero, abs=1e-2)

    place = pack(backbone, asked[-1:], None).questions[0].readout

    def add(_, __, hidden):
        hidden[0, place] += torch.from_numpy(shift).to(hidden)

    with backbone.decoder.layers[0].register_forward_hook(add):
        (plain,) = ask(backbone, asked[-1:], 1)
    assert shifted[-1] == pytest.approx(relative(plain.option_scores), abs=1e-3)


@pytest.mark.parametrize("family", ["smolvlm"])
def test_the_readout_follows_a_token_that_every_reply_begins_with(backbone, asked):
    odd = replace(asked[0], lettered=False, options=("#1", "#2", "#3", "#4"), answer="#1")
    (said,), taps = record(backbone, [odd], 1)
    assert len(backbone.reply_tokens("#1")) > 1
    assert relative(taps["lens"][-1, 0]) == pytest.approx(relative(said.option_scores), abs=1e-3)
