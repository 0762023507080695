"""Converting the LLaVA team's checkpoints (LLaVA-Video, LLaVA-OneVision) to transformers' class.

Only names change, a shard at a time, so a 7B model needs the memory of one shard.
"""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from motionlens.core.errors import InputError
from motionlens.core.files import atomic, read_json, write_json
from motionlens.models.families.onevision import NEWLINES, POOLINGS

_RENAMED = {
    r"model\.vision_tower\.vision_tower\.vision_model\.": "model.vision_tower.",
    r"model\.mm_projector\.0\.": "model.multi_modal_projector.linear_1.",
    r"model\.mm_projector\.2\.": "model.multi_modal_projector.linear_2.",
    r"model\.(embed_tokens|layers|norm)\.": r"model.language_model.\1.",
}
SIGLIP = "siglip-so400m-patch14-384"
_SIZE, _PATCH, _HEAD_WIDTH = 384, 14, 72  # SigLIP's; its other sizes are read from the weights
_CHAT = (
    "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
    "{% for message in messages %}<|im_start|>{{ message.role + '\\n' }}"
    "{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<' + part.type + '>\\n' }}"
    "{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def convert_llava(source: Path, target: Path) -> None:
    original = read_json(source / "config.json")
    shards = sorted(source.glob("*.safetensors"))
    shapes = {name: shape for shard in shards for name, shape in _shapes(shard).items()}
    processor = _processor(source)
    config = _config(source, original, shapes, processor)
    _require_exact_fit(source, shapes, config)
    with atomic(target) as scratch:
        processor.save_pretrained(scratch)
        config.save_pretrained(scratch)
        if (stops := source / "generation_config.json").exists():
            shutil.copyfile(stops, scratch / stops.name)
        index: dict[str, str] = {}
        for number, shard in enumerate(shards, start=1):
            weights = {new: x for name, x in load_file(shard).items() if (new := _renamed(name))}
            file = f"model-{number:05}-of-{len(shards):05}.safetensors"
            save_file(weights, scratch / file, metadata={"format": "pt"})
            index |= dict.fromkeys(weights, file)
        write_json(scratch / "model.safetensors.index.json", {"metadata": {}, "weight_map": index})


def _renamed(name: str) -> str | None:
    if name.endswith("inv_freq"):  # computed from the config
        return None
    for old, new in _RENAMED.items():
        name = re.sub(f"^{old}", new, name)
    return name


def _shapes(shard: Path) -> dict[str, list[int]]:
    try:
        with safe_open(shard, "pt") as file:
            names = {name: new for name in file.keys() if (new := _renamed(name))}  # noqa: SIM118
            return {new: file.get_slice(name).get_shape() for name, new in names.items()}
    except SafetensorError as error:
        raise InputError(f"{shard}: is not whole ({error})") from error


def _processor(source: Path) -> Any:
    tokenizer = hf.Qwen2Tokenizer.from_pretrained(source)
    tokenizer.add_tokens(["<image>", "<video>"], special_tokens=True)
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}  # the defaults are CLIP's
    return hf.LlavaOnevisionProcessor(
        hf.LlavaOnevisionImageProcessor(**pixels),
        tokenizer,
        hf.LlavaOnevisionVideoProcessor(**pixels),
        num_image_tokens=(_SIZE // _PATCH) ** 2,
        vision_feature_select_strategy="full",
        chat_template=_CHAT,
    )


def _config(
    source: Path, original: Mapping[str, Any], shapes: Mapping[str, list[int]], processor: Any
) -> Any:
    def choice(key: str, default: Any, accepted: Any) -> Any:
        if (value := original.get(key, default)) not in accepted:
            cause = f"{key} is {value!r}; accepted: {', '.join(map(str, accepted))}"
            raise InputError(f"{source / 'config.json'}: {cause}")
        return value

    if SIGLIP not in str(original.get("mm_vision_tower")):
        raise InputError(f"{source / 'config.json'}: mm_vision_tower must be {SIGLIP}")
    choice("mm_projector_type", None, ["mlp2x_gelu"])
    choice("mm_spatial_pool_stride", 2, [2])
    blocks = [shape for name, shape in shapes.items() if name.endswith("mlp.fc1.weight")]
    if not blocks:
        raise InputError(f"{source}: its weights lack the vision tower")
    inner, width = blocks[0]
    text_keys = {*hf.Qwen2Config().to_dict(), "rope_theta"}
    text = {key: original[key] for key in original.keys() & text_keys}
    if embeddings := shapes.get("model.language_model.embed_tokens.weight"):
        text.setdefault("vocab_size", embeddings[0])  # some fine-tunes' configs lack it
    return hf.LlavaOnevisionConfig(
        vision_config={
            "model_type": "siglip_vision_model",
            "hidden_size": width,
            "intermediate_size": inner,
            "num_hidden_layers": len(blocks),
            "num_attention_heads": width // _HEAD_WIDTH,
            "image_size": _SIZE,
            "patch_size": _PATCH,
            "vision_use_head": False,
        },
        text_config=text | {"model_type": "qwen2", "architectures": None},
        image_token_index=processor.image_token_id,
        video_token_index=processor.video_token_id,
        tie_word_embeddings=bool(original.get("tie_word_embeddings")),
        vision_feature_layer=-1,  # the original drops SigLIP's last layer, and its final norm
        vision_feature_select_strategy="full",
        mm_spatial_pool_mode=choice("mm_spatial_pool_mode", "bilinear", POOLINGS),
        mm_newline_position=choice("mm_newline_position", "one_token", NEWLINES),
    )


def _require_exact_fit(source: Path, shapes: Mapping[str, list[int]], config: Any) -> None:
    with torch.device("meta"):
        model = hf.LlavaOnevisionForConditionalGeneration(config)
    wanted = {name: list(weight.shape) for name, weight in model.state_dict().items()}
    if config.tie_word_embeddings and "lm_head.weight" not in shapes:
        del wanted["lm_head.weight"]
    faults = {
        "missing": wanted.keys() - shapes.keys(),
        "left over": shapes.keys() - wanted.keys(),
        "of the wrong shape": {x for x in wanted.keys() & shapes.keys() if wanted[x] != shapes[x]},
    }
    if found := [f"{len(x)} {fault}, such as {min(x)}" for fault, x in faults.items() if x]:
        raise InputError(f"{source}: its weights do not fit LLaVA-Video: {'; '.join(found)}")
