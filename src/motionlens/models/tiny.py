"""Tiny models of the real classes, with random weights, for the smoke scale and the tests."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers.models.smolvlm.processing_smolvlm import DEFAULT_CHAT_TEMPLATE

from motionlens.core.files import write_json
from motionlens.settings.models import Family

# Enough to keep prompts short. Other words take several tokens, as rare ones do in a real model.
_CORPUS = "Question: in which direction is the object moving in this video? Answer with A B C D"
_LAYERS: dict[str, Any] = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.2,  # large enough for the frames to sway the logits
}
_TOWER: dict[str, Any] = _LAYERS | {"image_size": 32, "patch_size": 8}
_SQUARE = {"height": 32, "width": 32}
_CROP = {"size": {"shortest_edge": 32}, "crop_size": _SQUARE}


def write_tiny(family: Family, folder: Path) -> None:
    """Write a tiny model. `llava_video` is in the LLaVA team's format, and needs converting."""
    hf.logging.disable_progress_bar()
    processor, config = _FAMILIES[family]()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = hf.AutoModelForImageTextToText.from_config(config)
        if family == "gemma3":  # whose projector starts at zero
            model.model.multi_modal_projector.mm_input_projection_weight.data.normal_(std=0.2)
    if family == "llava_video":
        _save_as_original(processor.tokenizer, model, folder)
    else:
        processor.save_pretrained(folder)
        model.save_pretrained(folder)


def _tokenizer(special: Any, end_of_turn: str = "<|im_end|>", corpus: str = "", **more: Any) -> Any:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([_CORPUS, corpus], trainer)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token=end_of_turn,
        pad_token="<pad>",
        extra_special_tokens=special,
        **more,
    )


def _text(tokenizer: Any, **more: Any) -> dict[str, Any]:
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    return _LAYERS | ids | {"vocab_size": len(tokenizer), "num_key_value_heads": 2} | more


def _chat_ml(video: str) -> str:
    return (
        "{% for message in messages %}<|im_start|>{{ message.role + '\\n' }}"
        "{% for part in message.content %}"
        f"{{{{ part.text if part.type == 'text' else {video!r} }}}}"
        "{% endfor %}<|im_end|>\n{% endfor %}<|im_start|>assistant{{ '\\n' }}"
    )


def _llava_ids(processor: Any) -> dict[str, int]:
    return {f"{x}_token_index": getattr(processor, f"{x}_token_id") for x in ("image", "video")}


def smolvlm(
    encoder: dict[str, Any], decoder: dict[str, Any], shuffle: int, corpus: str = ""
) -> tuple[Any, Any]:
    """Build a processor and a config, tiny in all that `encoder` and `decoder` leave out."""
    encoder = _TOWER | encoder
    special = ["<|im_start|>", "<image>", "<fake_token_around_image>", "<global-img>"]
    tokenizer = _tokenizer(special, "<end_of_utterance>", corpus)
    size = {key: {"longest_edge": encoder["image_size"]} for key in ("size", "max_image_size")}
    processor = hf.SmolVLMProcessor(
        hf.SmolVLMImageProcessor(**size),
        tokenizer,
        hf.SmolVLMVideoProcessor(**size),
        image_seq_len=(encoder["image_size"] // encoder["patch_size"] // shuffle) ** 2,
        chat_template=DEFAULT_CHAT_TEMPLATE,
    )
    return processor, hf.SmolVLMConfig(
        vision_config=encoder,
        text_config=_text(tokenizer, **decoder),
        scale_factor=shuffle,
        image_token_id=processor.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )


def _onevision(**tower: Any) -> tuple[Any, Any]:
    tokenizer = _tokenizer(["<|im_start|>", "<image>", "<video>"])
    tower = {**_TOWER, "model_type": "siglip_vision_model", "vision_use_head": False, **tower}
    size = dict.fromkeys(_SQUARE, tower["image_size"])
    processor = hf.LlavaOnevisionProcessor(
        hf.LlavaOnevisionImageProcessor(size=size),
        tokenizer,
        hf.LlavaOnevisionVideoProcessor(size=size),
        num_image_tokens=(tower["image_size"] // tower["patch_size"]) ** 2,
        chat_template=_chat_ml("<video>\n"),
    )
    return processor, hf.LlavaOnevisionConfig(
        vision_config=tower, text_config=_text(tokenizer), **_llava_ids(processor)
    )


def _vicuna(
    processor_class: Any, images: Any, videos: Any, config_class: Any, **tiles: Any
) -> tuple[Any, Any]:
    tokenizer = _tokenizer(["<image>", "<video>"], "</s>", bos_token="<s>")
    tokenizer.add_bos_token = True
    processor = processor_class(
        image_processor=images(**_CROP, **tiles),
        video_processor=videos(**_CROP),
        tokenizer=tokenizer,
        patch_size=_TOWER["patch_size"],
    )
    return processor, config_class(
        vision_config=dict(_TOWER), text_config=_text(tokenizer), **_llava_ids(processor), **tiles
    )


def _internvl() -> tuple[Any, Any]:
    marks = {"start_image": "<img>", "end_image": "</img>", "context_image": "<IMG_CONTEXT>"}
    marks |= {"video": "<video>"}
    tokenizer = _tokenizer({f"{name}_token": mark for name, mark in marks.items()})
    processor = hf.InternVLProcessor(
        hf.GotOcr2ImageProcessor(size=_SQUARE),
        tokenizer,
        hf.InternVLVideoProcessor(size=_SQUARE),
        image_seq_length=4,
        chat_template=_chat_ml("<video>\n"),
    )
    return processor, hf.InternVLConfig(
        vision_config=_TOWER | {"use_mean_pooling": False},
        text_config=_text(tokenizer),
        image_token_id=processor.image_token_id,
    )


def _gemma() -> tuple[Any, Any]:
    marks = {"boi": "<start_of_image>", "eoi": "<end_of_image>", "image": "<image_soft_token>"}
    special = {f"{name}_token": mark for name, mark in marks.items()}
    tokenizer = _tokenizer(special, "<end_of_turn>", bos_token="<bos>")
    template = (
        "<bos>{% for message in messages %}{{ message.role + '\\n' }}"
        "{% for part in message.content %}"
        "{{ {'text': part.text, 'image': '<start_of_image>'}.get(part.type, '') }}"
        "{% endfor %}<end_of_turn>\n{% endfor %}model{{ '\\n' }}"
    )
    processor = hf.Gemma3Processor(hf.Gemma3ImageProcessor(size=_SQUARE), tokenizer, template, 4)
    layers = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 24}
    return processor, hf.Gemma3Config(
        vision_config=_TOWER | {"vision_use_head": False},
        text_config=_text(tokenizer, head_dim=8, query_pre_attn_scalar=8, **layers),
        mm_tokens_per_image=4,
        **{f"{x}_token_index": tokenizer.convert_tokens_to_ids(marks[x]) for x in marks},
    )


def _qwen(processor_class: Any, videos: Any, config_class: Any, **tower: Any) -> tuple[Any, Any]:
    marks = {"image": "image_pad", "video": "video_pad"}
    marks |= {"vision_start": "vision_start", "vision_end": "vision_end"}
    tokenizer = _tokenizer(["<|im_start|>", *(f"<|{mark}|>" for mark in marks.values())])
    size = {"patch_size": 8, "size": {"shortest_edge": 32 * 32, "longest_edge": 2**13}}
    processor = processor_class(
        hf.Qwen2VLImageProcessor(**size),
        tokenizer,
        videos(**size),
        chat_template=_chat_ml("<|vision_start|><|video_pad|><|vision_end|>"),
    )
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "out_hidden_size": 32, "num_heads": 4}
    return processor, config_class(
        vision_config=sizes | {"depth": 3, "patch_size": 8, "initializer_range": 0.2} | tower,
        text_config=_text(tokenizer, num_hidden_layers=3, head_dim=8, rope_parameters=rope),
        **{f"{x}_token_id": tokenizer.convert_tokens_to_ids(f"<|{marks[x]}|>") for x in marks},
    )


def _save_as_original(tokenizer: Any, model: Any, folder: Path) -> None:
    names = {
        r"vision_tower\.": "vision_tower.vision_tower.vision_model.",
        r"multi_modal_projector\.linear_1": "mm_projector.0",
        r"multi_modal_projector\.linear_2": "mm_projector.2",
        r"language_model\.": "",
    }
    weights = model.state_dict()
    for converted, stored in names.items():
        weights = {re.sub(converted, stored, name): weight for name, weight in weights.items()}
    tokenizer.save_pretrained(folder)
    save_file(weights, folder / "model.safetensors")
    original = {
        "model_type": "llava",
        "architectures": ["LlavaQwenForCausalLM"],
        "mm_vision_tower": "google/siglip-so400m-patch14-384",
        "mm_projector_type": "mlp2x_gelu",
        "mm_spatial_pool_mode": "bilinear",
        "mm_newline_position": "grid",
    }
    write_json(folder / "config.json", _text(tokenizer, rope_theta=1e6) | original)


_FAMILIES: dict[Family, Callable[[], tuple[Any, Any]]] = {
    "smolvlm": lambda: smolvlm({"image_size": 64}, {}, shuffle=2),
    "llava_onevision": _onevision,
    "llava_video": lambda: _onevision(
        image_size=384, patch_size=14, hidden_size=72, num_attention_heads=1, num_hidden_layers=1
    ),
    "llava_next_video": lambda: _vicuna(
        hf.LlavaNextVideoProcessor,
        hf.LlavaNextImageProcessor,
        hf.LlavaNextVideoVideoProcessor,
        hf.LlavaNextVideoConfig,
        image_grid_pinpoints=[[32, 32]],
    ),
    "video_llava": lambda: _vicuna(
        hf.VideoLlavaProcessor,
        hf.VideoLlavaImageProcessor,
        hf.VideoLlavaVideoProcessor,
        hf.VideoLlavaConfig,
    ),
    "internvl": _internvl,
    "gemma3": _gemma,
    "qwen2_vl": lambda: _qwen(
        hf.Qwen2VLProcessor, hf.Qwen2VLVideoProcessor, hf.Qwen2VLConfig, embed_dim=32
    ),
    "qwen2_5_vl": lambda: _qwen(
        hf.Qwen2_5_VLProcessor,
        hf.Qwen2VLVideoProcessor,
        hf.Qwen2_5_VLConfig,
        window_size=32,
        fullatt_block_indexes=[1],
    ),
    "qwen3_vl": lambda: _qwen(
        hf.Qwen3VLProcessor,
        hf.Qwen3VLVideoProcessor,
        hf.Qwen3VLConfig,
        num_position_embeddings=16,
        deepstack_visual_indexes=[0, 1],
    ),
}
