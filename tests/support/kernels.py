"""Watching which of torch's kernels a model could reach on a GPU."""

from contextlib import contextmanager
from unittest.mock import patch

from torch.backends.cuda import cudnn_sdp_enabled
from torch.nn import functional

from motionlens.models import attention


@contextmanager
def watching_kernels():
    """Yield a list that gains "attention", "attention with cuDNN" or "conv3d" at each such call."""
    calls, attend, convolve = [], functional.scaled_dot_product_attention, functional.conv3d

    def attending(*args, **kwargs):
        calls.append("attention with cuDNN" if cudnn_sdp_enabled() else "attention")
        return attend(*args, **kwargs)

    def convolving(*args, **kwargs):
        calls.append("conv3d")
        return convolve(*args, **kwargs)

    with (
        patch.multiple(functional, scaled_dot_product_attention=attending, conv3d=convolving),
        patch.object(attention, "scaled_dot_product_attention", attending),
    ):
        yield calls
