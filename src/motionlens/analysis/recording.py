"""One pass of a model that answers some questions, and keeps its pooled states at every tap."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from motionlens.analysis.measures import Array
from motionlens.analysis.store import batch_axis
from motionlens.core.modirect import CARDINALS
from motionlens.core.records import Record
from motionlens.evaluation.asking import Packed, answer, pack
from motionlens.models.backbone import Backbone
from motionlens.models.frames import LoadedFrames, Questions
from motionlens.models.generation import prefill
from motionlens.models.passes import in_passes


@contextmanager
def after_each_layer(
    backbone: Backbone, hook: Callable[[int, Tensor], Tensor | None]
) -> Iterator[None]:
    """Call `hook` with each layer's number and its residual stream, which it may replace.

    transformers' own hidden states would keep every token of every layer, and norm the last.
    """
    with ExitStack() as hooks:
        for number, layer in enumerate(backbone.decoder.layers, start=1):
            handle = layer.register_forward_hook(lambda _, __, hidden, at=number: hook(at, hidden))
            hooks.enter_context(handle)
        yield


@torch.no_grad()
def record(
    backbone: Backbone,
    examples: Questions,
    max_new_tokens: int,
    cache: Path | None = None,
    longest_reply: int | None = None,
) -> tuple[list[Record], dict[str, Array]]:
    """Answer the questions as `ask` does. Return their records, and each tap's states."""

    def record_some(loaded: LoadedFrames) -> tuple[list[Record], dict[str, Array]]:
        return _record(backbone, pack(backbone, loaded, cache), max_new_tokens, longest_reply)

    records, states = zip(*in_passes(backbone, examples, record_some), strict=True)
    joined = {tap: np.concatenate([x[tap] for x in states], batch_axis(tap)) for tap in states[0]}
    return list(chain(*records)), joined


def _record(
    backbone: Backbone, packed: Packed, max_new_tokens: int, longest_reply: int | None
) -> tuple[list[Record], dict[str, Array]]:
    rows, readouts = packed.readout_indices
    frames = torch.tensor([asked[0].visual for asked in packed.asked], device=backbone.device)
    clips, steps = torch.arange(len(frames))[:, None], len(packed.loaded.clips[0].frames)
    visual, readout = [], []

    def keep(_: int, hidden: Tensor) -> None:
        visual.append(hidden[clips, frames].unflatten(1, (steps, -1)).float().mean(dim=2))
        readout.append(hidden[rows, readouts])

    with after_each_layer(backbone, keep):
        hidden, keys = prefill(backbone, packed.batch)
    taps = {
        "encoder": _pooled(packed.features, [clip.frames for clip in packed.loaded.clips]),
        "projector": _pooled(packed.visual.tokens, [x[:steps] for x in packed.visual.slots]),
        "visual": torch.stack(visual),
        "readout": torch.stack(readout),
        "lens": _lens(backbone, packed, torch.stack(readout)),
    }
    arrays = {tap: np.asarray(states.float().cpu()) for tap, states in taps.items()}
    return answer(backbone, packed, hidden, keys, max_new_tokens, longest_reply), arrays


def _pooled(frames: Sequence[Tensor], clips: Sequence[Sequence[int]]) -> Tensor:
    means = torch.stack([frame.flatten(0, -2).float().mean(dim=0) for frame in frames])
    return torch.stack([means[list(clip)] for clip in clips])


def _lens(backbone: Backbone, packed: Packed, readout: Tensor) -> Tensor:
    """Compute each option's logit at each layer (Eq. 6). A question without options gets zeros."""
    options = max(len(asked.options) for asked in packed.questions) or len(CARDINALS)
    logits = readout.new_zeros(*readout.shape[:2], options, dtype=torch.float32)
    for column, asked in enumerate(packed.questions):
        if asked.options:
            logits[:, column] = backbone.lens(readout[:, column], asked.deciding_tokens)
    return logits
