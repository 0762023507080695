"""SmolVLM as transformers documents it. On the clock, the baselines use nothing else."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import av
import numpy as np
import transformers
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.video_utils import VideoMetadata

from motionlens.core.example import Example
from motionlens.models import sdpa
from motionlens.models.checkpoints import SAFE_LOADING
from motionlens.studies.speed.timing import Setup


def load(setup: Setup) -> tuple[Any, Any]:
    transformers.logging.disable_progress_bar()
    model = AutoModelForImageTextToText.from_pretrained(
        setup.checkpoint,
        dtype=setup.settings.precision,
        attn_implementation=sdpa.NAME,
        **SAFE_LOADING,
    ).to(setup.device)
    return model, AutoProcessor.from_pretrained(setup.checkpoint, trust_remote_code=False)


def trainer_arguments(setup: Setup) -> dict[str, Any]:
    """Return a Trainer's arguments for logging and hardware, as ours has them."""
    on_gpu, halved = setup.device == "cuda", setup.settings.precision == "bfloat16"
    logging = {"logging_steps": 1, "disable_tqdm": True, "report_to": "none"}
    return logging | {"use_cpu": not on_gpu, "activation_checkpointing": on_gpu, "bf16": halved}


def inputs(processor: Any, examples: Sequence[Example], endings: Sequence[str]) -> Any:
    """Make a batch in which each prompt is followed by its ending."""
    videos, metadata = zip(*map(_video, examples), strict=True)
    chats = (
        [{"role": "user", "content": [{"type": "video"}, {"type": "text", "text": x.text}]}]
        for x in examples
    )
    prompts = (processor.apply_chat_template(x, add_generation_prompt=True) for x in chats)
    return processor(
        text=[f"{prompt} Answer:{ending}" for prompt, ending in zip(prompts, endings, strict=True)],
        videos=[[video] for video in videos],
        video_metadata=list(metadata),
        do_sample_frames=False,
        padding=True,
        padding_side="left",
        return_tensors="pt",
    )


def _video(example: Example) -> tuple[Any, VideoMetadata]:
    with av.open(example.source.file) as file:
        frames, fps = list(file.decode(video=0)), float(file.streams.video[0].average_rate or 0)
    places = np.linspace(0, len(frames) - 1, example.source.sampled)
    shown = [ceil(place - 0.5) for place in places]  # the earlier of two, as read_clip takes it
    pixels = np.stack([frames[index].to_ndarray(format="rgb24") for index in shown])
    return pixels, VideoMetadata(len(frames), fps=fps, frames_indices=shown)
