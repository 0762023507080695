"""Teaching transformers' own processor and model to show a video as a Backbone does.

The processor reads each file and adds two inputs: `video_flow` (B, L, C), the flow under each
token of the prompt, and `is_video` (B,). Hooks on the model then inject them.
"""

import os
from copy import copy
from functools import partial, wraps
from pathlib import Path
from threading import RLock
from typing import Any, NoReturn

import torch
from torch import Tensor, nn

from motionlens.core.errors import InputError
from motionlens.core.example import ClipSource
from motionlens.core.flow import CHANNELS, FLOW_FRAMES
from motionlens.core.folders import PHOTO_SUFFIXES
from motionlens.datasets.clips import load_clip, load_flow
from motionlens.models.backbone import Backbone, video_metadata
from motionlens.video.clip import Clip

_FLOW, _IS_VIDEO = "video_flow", "is_video"


def video_processor(backbone: Backbone, frames: int) -> Any:
    """Copy the backbone's processor, and make it sample `frames` of each video, with their flow."""
    processor = copy(backbone.processor)
    stock: Any = type(processor)

    def call(
        self: Any, images: Any = None, text: Any = None, videos: Any = None, **kwargs: Any
    ) -> Any:
        if not (files := _files(videos)):
            return stock.__call__(self, images=images, text=text, **kwargs)
        kwargs |= kwargs.pop("videos_kwargs", {})
        if kwargs.pop("fps", None):
            raise InputError("fps: a repaired model sees evenly spaced frames; give num_frames")
        count = kwargs.pop("num_frames", None) or frames
        if not (isinstance(count, int) and 2 <= count <= FLOW_FRAMES):
            raise InputError(f"num_frames: must be from 2 to {FLOW_FRAMES}, not {count!r}")
        sources = [ClipSource.of_video(file, count) for file in files]
        clips = list(map(load_clip, sources))
        kwargs |= backbone.video_options | {
            "videos": [backbone.resized(clip.frames) for clip in clips],
            "video_metadata": [video_metadata(clip.times) for clip in clips],
            "do_sample_frames": False,
        }
        inputs = stock.__call__(self, images=images, text=text, **kwargs)
        if backbone.injection:
            channels = torch.cat(list(map(partial(_channels, backbone), sources, clips)))
            inputs.update(_along_the_prompt(channels, inputs, backbone.placeholder))
        return inputs

    processor.__class__ = type(stock.__name__, (stock,), {"__call__": call})
    processor.video_processor.num_frames, processor.video_processor.fps = frames, None
    return processor


def _files(videos: Any) -> list[Path]:
    if videos is None or isinstance(videos, list | tuple):
        return [file for each in videos or () for file in _files(each)]
    if not isinstance(videos, str | os.PathLike):
        given = type(videos).__name__
        raise InputError(f"videos: give the path of a file or of a folder of frames, not {given}")
    if Path(videos).suffix.lower() in PHOTO_SUFFIXES:
        raise InputError(f"videos: {videos} is one frame; give the folder of the frames")
    return [Path(videos)]


def _channels(backbone: Backbone, source: ClipSource, clip: Clip) -> Tensor:
    """Measure the flow under each of a video's placeholders."""
    flow = load_flow(source, backbone.flow_width == len(CHANNELS))
    assert flow is not None
    layout = backbone.layout_of(backbone.fuse(clip.frames)[0])
    channels = backbone.flow_on_tokens(flow, clip.frame_size, layout)
    return backbone.as_placeholders(channels.cpu(), separator=torch.zeros(channels.shape[-1]))


def _along_the_prompt(channels: Tensor, inputs: Any, placeholder: int) -> dict[str, Tensor]:
    places = torch.as_tensor(inputs["input_ids"]) == placeholder
    if places.sum() != len(channels):
        raise InputError("this model cannot take photos and videos in one call; make two")
    flow = channels.new_zeros(*places.shape, channels.shape[-1])
    flow[places] = channels
    return {_FLOW: flow, _IS_VIDEO: places.any(dim=1)}


def inject_flow(backbone: Backbone) -> None:
    """Make the model's `forward` and `generate` take the processor's two inputs, in place."""
    model, current = backbone.model, _CurrentFlow(backbone)
    model.flow_injection = backbone.injection  # so that `model.to` moves it too
    model.forward, model.generate = current.around(model.forward), current.around(model.generate)
    model.save_pretrained = _refuse_to_save
    backbone.decoder.register_forward_pre_hook(current.before_decoder, with_kwargs=True)


class _CurrentFlow:
    """The running call's flow, carried past transformers' code to the decoder. Calls take turns."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone, self._lock, self._depth = backbone, RLock(), 0
        self._flow: Tensor | None = None

    def around(self, method: Any) -> Any:
        @wraps(method)
        def with_flow(*args: Any, **kwargs: Any) -> Any:
            with self._lock:
                # A call from `generate`, or one that continues from a cache, keeps its video.
                if not self._depth and (_FLOW in kwargs or not _cached_tokens(kwargs)):
                    self._take(kwargs, args[0] if args else kwargs.get("input_ids"))
                self._depth += 1
                try:
                    return method(*args, **kwargs)
                finally:
                    self._depth -= 1

        return with_flow

    def _take(self, inputs: dict[str, Any], tokens: Tensor | None) -> None:
        self._flow, videos = inputs.pop(_FLOW, None), inputs.pop(_IS_VIDEO, None)
        prompts = [] if tokens is None else tokens.tolist()
        if self._flow is None and any(map(self._backbone.shows_video, prompts)):
            fix = "pass on all that the processor of motionlens.load gives"
            raise InputError(f"the video has no flow; {fix}")
        if self._backbone.gate:
            self._backbone.gate.videos = videos

    def before_decoder(self, _: nn.Module, args: Any, kwargs: dict[str, Any]) -> Any:
        start, embeddings = _cached_tokens(kwargs), kwargs["inputs_embeds"]
        if self._flow is not None and start < self._flow.shape[1]:
            (rows, length), injection = embeddings.shape[:2], self._backbone.injection
            assert injection
            flow = self._flow[:, start : start + length]
            flow = nn.functional.pad(flow, (0, 0, 0, length - flow.shape[1]))
            flow = flow.repeat_interleave(rows // len(flow), 0)
            kwargs["inputs_embeds"] = injection(embeddings, flow)
        return args, kwargs


def _cached_tokens(inputs: dict[str, Any]) -> int:
    cache = inputs.get("cache", inputs.get("past_key_values"))
    return 0 if cache is None else int(cache.get_seq_length())


def _refuse_to_save(*_: Any, **__: Any) -> NoReturn:
    raise InputError("transformers would save a flow repair without its flow; copy its folder")
