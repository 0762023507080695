"""A stand-in for a GPU: CPU tensors that claim to be on CUDA, and refuse to mix with others."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")

_MAY_MIX = {"copy_", "expand_as", "view_as", "_has_compatible_shallow_copy_type"}


def storage_of(tensor):
    """It bears the mark, since views and parameters share it."""
    with torch._C.DisableTorchFunction():  # a lazy parameter would refuse
        return tensor.untyped_storage()


def on_gpu(tensor):
    return getattr(storage_of(tensor), "on_gpu", False)


class PretendGpu(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if func == Tensor.device.__get__:
            return CUDA if on_gpu(args[0]) else CPU
        if name in ("device", "_parse_to", "__set__"):
            return func(*args, **kwargs)
        leaves = tree_leaves((args, kwargs))
        tensors = [x for x in leaves if isinstance(x, Tensor)]
        named = [x for x in leaves if isinstance(x, torch.device)]
        is_moved = name in ("to", "cpu", "type_as")
        if named or name == "cpu":
            goes = bool(named) and named[0].type == "cuda"
        elif is_moved:
            goes = on_gpu(tensors[-1])
        else:
            goes = any(map(on_gpu, tensors))
            if goes and name not in _MAY_MIX:
                self._check(name, tensors)
        if named:
            args, kwargs = tree_map_only(torch.device, lambda _: CPU, (args, kwargs))
        result = func(*args, **kwargs)
        if is_moved and result is args[0] and goes != on_gpu(result):
            with torch._C.DisableTorchFunction():
                result = result.clone()
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor) and not any(tensor is x for x in tensors):
                storage_of(tensor).on_gpu = goes
        return result

    def _check(self, name, tensors):
        if len(tensors) == 1 and name not in ("numpy", "__array__"):
            return
        if name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU cannot become an array")
        if name in ("__getitem__", "__setitem__"):  # an index may stay on the CPU
            tensors = [tensors[0], *(x for x in tensors[1:] if x.is_floating_point())]
            is_mixed = not on_gpu(tensors[0]) or not all(on_gpu(x) or not x.dim() for x in tensors)
        else:
            is_mixed = any(x.dim() and not on_gpu(x) for x in tensors)
        if is_mixed:
            raise RuntimeError(f"{name} got tensors on two devices")
