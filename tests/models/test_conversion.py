import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.stock import stock_scores
from torch.nn.functional import gelu, interpolate, linear
from transformers import Qwen2Config, Qwen2ForCausalLM, SiglipVisionConfig, SiglipVisionModel

from motionlens import InputError
from motionlens.core.files import read_json, write_json
from motionlens.datasets.clips import load_clip
from motionlens.evaluation.asking import ask
from motionlens.models.conversion import convert_llava
from motionlens.models.loading import load_backbone
from motionlens.models.tiny import write_tiny


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    write_tiny("llava_video", folder := tmp_path_factory.mktemp("original"))
    return folder


@pytest.fixture
def original(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "original")


def converted(original, **config):
    write_json(original / "config.json", read_json(original / "config.json") | config)
    convert_llava(original, original.with_name("converted"))
    return load_backbone(original.with_name("converted"))


def test_a_config_without_vocab_size_takes_it_from_the_weights(original):
    config = read_json(original / "config.json")
    size = config.pop("vocab_size")
    write_json(original / "config.json", config)
    assert converted(original).decoder.config.vocab_size == size


@torch.no_grad()
def test_llava_video_equals_its_parts_put_together_by_hand(original, bench):
    weights = load_file(original / "model.safetensors")
    prefix = "model.vision_tower.vision_tower.vision_model."
    sizes = {"hidden_size": 72, "intermediate_size": 64, "num_attention_heads": 1}
    tower = SiglipVisionModel(
        SiglipVisionConfig(
            **sizes, num_hidden_layers=1, image_size=384, patch_size=14, vision_use_head=False
        )
    ).eval()
    tower.load_state_dict({x.removeprefix(prefix): weights[x] for x in weights if prefix in x})
    config = read_json(original / "config.json")
    del config["model_type"]
    decoder = Qwen2ForCausalLM(Qwen2Config(**config)).eval()
    assert not decoder.load_state_dict(weights, strict=False).missing_keys

    backbone, example = converted(original), bench[0]
    frames = torch.from_numpy(load_clip(example.source).frames).permute(0, 3, 1, 2)
    pixels = interpolate(frames, 384, mode="bicubic", antialias=True) / 127.5 - 1
    tokens = tower(pixels, output_hidden_states=True).hidden_states[-1]
    for layer, activation in (0, gelu), (2, lambda x: x):
        parts = (weights[f"model.mm_projector.{layer}.{x}"] for x in ("weight", "bias"))
        tokens = activation(linear(tokens, *parts))
    grid = interpolate(tokens.mT.unflatten(2, (27, 27)), 14, mode="bilinear").permute(0, 2, 3, 1)
    video = torch.cat([grid, weights["model.image_newline"].expand(3, 14, 1, -1)], dim=2)
    system = "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
    before, after = (
        decoder.model.embed_tokens(torch.tensor(backbone.tokenize(text)))
        for text in (
            f"{system}<|im_start|>user\n",
            f"\n{example.text}<|im_end|>\n<|im_start|>assistant\n",
        )
    )
    logits = decoder(inputs_embeds=torch.cat([before, video.flatten(0, 2), after])[None]).logits
    expected = logits[0, -1].log_softmax(-1)[backbone.tokenize("A") + backbone.tokenize("D")]
    assert ask(backbone, [example], 1)[0].option_scores[::3] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("config", "tokens"),
    [
        ({}, 1680),
        ({"mm_spatial_pool_mode": "average"}, 1456),
        ({"mm_newline_position": "frame"}, 1576),
    ],
)
def test_eight_frames_take_the_tokens_that_the_config_says(original, bench, config, tokens):
    backbone = converted(original, **config)
    layout = backbone.project(backbone.encode(load_clip(bench[0].source).frames[:1])).shape[1:-1]
    lengths = [len(backbone.prompt(bench[0], range(x), layout).tokens) for x in (8, 16)]
    assert lengths[1] - lengths[0] == tokens


def test_onevisions_own_checkpoint_runs_in_stock_transformers_once_converted(original, bench):
    weights = load_file(file := original / "model.safetensors")
    weights["model.layers.0.self_attn.rotary_emb.inv_freq"] = torch.ones(4)
    del weights["lm_head.weight"]
    file.unlink()
    for half in 0, 1:
        save_file(dict([*weights.items()][half::2]), original / f"model-{half}.safetensors")
    backbone = converted(original, mm_newline_position="one_token", tie_word_embeddings=True)
    example = replace(bench[0], source=replace(bench[0].source, order=(0, 2)))
    (record,) = ask(backbone, [example], 1)
    assert record.option_scores == pytest.approx(stock_scores(backbone, example), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model.mm_projector.2.bias": None}, "1 missing, such as .*linear_2.bias"),
        ({"lm_head.weight": None}, "1 missing, such as lm_head"),
        ({"model.faster_token": torch.ones(32)}, "1 left over, such as model.faster_token"),
        ({"model.image_newline": torch.ones(3)}, "1 of the wrong shape"),
    ],
)
def test_a_key_that_is_missing_or_left_over_fails_the_conversion(original, change, cause):
    weights = load_file(file := original / "model.safetensors") | change
    save_file({name: x for name, x in weights.items() if x is not None}, file)
    with pytest.raises(InputError, match=f"original: .*{cause}"):
        converted(original)
    assert not original.with_name("converted").exists()


def test_an_unknown_layout_is_refused(original):
    with pytest.raises(InputError, match="mm_newline_position is 'diagonal'; accepted: one_token"):
        converted(original, mm_newline_position="diagonal")
