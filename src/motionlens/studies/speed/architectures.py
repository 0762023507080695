"""SmolVLM2 at its real sizes, with random weights, so that the benchmark needs no download."""

from typing import Any

import torch
from transformers import AutoModelForImageTextToText
from transformers.models.smolvlm import video_processing_smolvlm as wording

from motionlens.models.tiny import smolvlm
from motionlens.studies.speed.timing import Setup
from motionlens.studies.speed.workload import scenes, story

_VOCABULARY = 49_280


def _layers(count: int, width: int, hidden: int, heads: int, **more: int) -> dict[str, Any]:
    return {
        "num_hidden_layers": count,
        "hidden_size": width,
        "intermediate_size": hidden,
        "num_attention_heads": heads,
        "initializer_range": 0.02,
        **more,
    }


_SIZES = {  # the encoder, the decoder, and how many patches a visual token joins each way
    "256M": (
        _layers(12, 768, 3072, 12, image_size=512, patch_size=16),
        _layers(30, 576, 1536, 9, num_key_value_heads=3),
        4,
    ),
    "2.2B": (
        _layers(27, 1152, 4304, 16, image_size=384, patch_size=14),
        _layers(24, 2048, 8192, 32, num_key_value_heads=32),
        3,
    ),
}


def architecture(size: str, corpus: str = "") -> tuple[Any, Any]:
    """Return the processor and the configuration of SmolVLM2 at this size."""
    encoder, decoder, shuffle = _SIZES[size]
    decoder = decoder | {"vocab_size": _VOCABULARY, "max_position_embeddings": 8192}
    return smolvlm(encoder, decoder, shuffle, corpus)


def write_random(setup: Setup) -> None:
    """Save a random model. Its tokenizer learns the prompts' words, to give real lengths."""
    clips = setup.settings.clips
    texts = [wording.DEFAULT_VIDEO_INTRO, wording.FRAME_TIMESTAMP_MESSAGE]
    texts += [story(clips).text, scenes(2, clips)[0].text]
    processor, config = architecture(str(setup.settings.random), "\n".join(texts))
    torch.manual_seed(0)
    model = AutoModelForImageTextToText.from_config(config, dtype=setup.settings.precision)
    processor.save_pretrained(setup.checkpoint)
    model.save_pretrained(setup.checkpoint)
