"""The papers' models at their real sizes, from the tiny ones of their families."""

import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor
from transformers.image_utils import SizeDict

_QWEN2_7B = {
    "vocab_size": 152_064,
    "hidden_size": 3584,
    "intermediate_size": 18_944,
    "num_hidden_layers": 28,
    "layer_types": ["full_attention"] * 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "head_dim": 128,
    "max_position_embeddings": 32_768,
    "initializer_range": 0.02,
}
_SIGLIP = {
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "num_hidden_layers": 26,
    "num_attention_heads": 16,
    "initializer_range": 0.02,
}
_QWEN_TOWER = {
    "depth": 32,
    "hidden_size": 1280,
    "intermediate_size": 3420,
    "out_hidden_size": 3584,
    "num_heads": 16,
    "patch_size": 14,
    "window_size": 112,
    "fullatt_block_indexes": [7, 15, 23, 31],
    "initializer_range": 0.02,
}
_QWEN3_8B = _QWEN2_7B | {
    "vocab_size": 151_936,
    "hidden_size": 4096,
    "intermediate_size": 12_288,
    "num_hidden_layers": 36,
    "layer_types": ["full_attention"] * 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}
_QWEN3_TOWER = {
    "depth": 27,
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "out_hidden_size": 4096,
    "num_heads": 16,
    "patch_size": 16,
    "deepstack_visual_indexes": [8, 16, 24],
    "initializer_range": 0.02,
}
_QWEN2_HALF = _QWEN2_7B | {
    "vocab_size": 151_936,
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 24,
    "layer_types": ["full_attention"] * 24,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "head_dim": 64,
}
# By the key in config/paper.yaml: the tiny model's family, and the decoder's and encoder's sizes.
SIZES = {
    "llava_video": ("llava_video", _QWEN2_7B, _SIGLIP),
    "stage_0": ("llava_video", _QWEN2_HALF, _SIGLIP),
    "qwen2_5_vl": ("qwen2_5_vl", _QWEN2_7B, _QWEN_TOWER),
    "qwen3_vl_8b": ("qwen3_vl", _QWEN3_8B, _QWEN3_TOWER),
}


def real_config(folders, key):
    """Return a model's config and processor.

    It keeps the tiny tokenizer, so its prompts have more tokens of text than the real ones.
    """
    family, decoder, encoder = SIZES[key]
    tiny = folders[family] / "model"
    config, processor = AutoConfig.from_pretrained(tiny), AutoProcessor.from_pretrained(tiny)
    config.text_config.update(decoder)
    config.vision_config.update(encoder)
    if "qwen" in family:
        config.text_config.rope_parameters["mrope_section"] = [16, 24, 24]
        for part in processor.image_processor, processor.video_processor:
            part.patch_size = encoder["patch_size"]
            part.size = SizeDict(shortest_edge=3136, longest_edge=12_845_056)
    return config, processor


def enlarge(folders, key, folder):
    """Write a model with random weights. It needs a GPU."""
    config, processor = real_config(folders, key)
    with torch.device("cuda"):
        torch.manual_seed(0)
        model = AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    processor.save_pretrained(folder)
    model.save_pretrained(folder)
