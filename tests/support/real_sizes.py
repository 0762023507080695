"""The papers' two main models at their real sizes, with random weights."""

import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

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


def enlarge(tiny, folder):
    """Write a tiny LLaVA-Video or Qwen2.5-VL as its 7B model.

    It keeps the tiny tokenizer, so its prompts have more tokens of text than the real ones.
    """
    config, processor = AutoConfig.from_pretrained(tiny), AutoProcessor.from_pretrained(tiny)
    config.text_config.update(_QWEN2_7B)
    if config.model_type == "qwen2_5_vl":
        config.vision_config.update(_QWEN_TOWER)
        config.text_config.rope_parameters["mrope_section"] = [16, 24, 24]
        for part in processor.image_processor, processor.video_processor:
            part.patch_size, part.size = 14, {"shortest_edge": 3136, "longest_edge": 12_845_056}
    else:
        config.vision_config.update(_SIGLIP)
    with torch.device("cuda"):
        torch.manual_seed(0)
        model = AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    processor.save_pretrained(folder)
    model.save_pretrained(folder)
