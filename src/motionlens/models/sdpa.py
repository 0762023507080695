"""transformers' SDPA attention, kept from cuDNN's kernels.

torch prefers those on an H100 or H200. With a mask, and at a length of 64 modulo 128, their
backward pass gives NaN (pytorch/pytorch#196678). A backward pass uses the backend that its forward
pass chose, so the backend is off only during each call, and a caller's other models still have it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from torch import Tensor
from torch.backends.cuda import cudnn_sdp_enabled, enable_cudnn_sdp
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "motionlens_sdpa"

_LOCK = Lock()
_FOUND: list[bool] = []  # the setting that each call under way found; the first is the caller's


@contextmanager
def without_cudnn() -> Iterator[None]:
    """Turn cuDNN's attention off. All threads share the setting, so the last out restores it."""
    with _LOCK:
        _FOUND.append(cudnn_sdp_enabled())
        enable_cudnn_sdp(False)
    try:
        yield
    finally:
        with _LOCK:
            enable_cudnn_sdp(_FOUND.pop())


def attention(*args: Any, **kwargs: Any) -> tuple[Tensor, None]:
    with without_cudnn():
        return sdpa_attention_forward(*args, **kwargs)


AttentionInterface.register(NAME, attention)
AttentionMaskInterface.register(NAME, sdpa_mask)
