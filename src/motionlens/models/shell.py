"""Copying a caller's model without its tensors, so that what we change in the copy stays ours.

deepcopy would also copy its hooks, and refuses a model that accelerate has prepared.
"""

from collections.abc import Callable
from copy import copy, deepcopy
from functools import partial
from types import CellType, FunctionType, MethodType
from typing import Any

from torch import Tensor, nn
from torch._dynamo import OptimizedModule
from transformers import GenerationConfig, PreTrainedConfig

Copies = dict[int, Any]  # by the id of the original


def shell_of(model: nn.Module, values_of: Callable[[Tensor], Tensor] = lambda x: x) -> Any:
    """Copy a model's modules and configs, uncompiled. `values_of` gives each weight's values."""
    copies: Copies = {}
    modules: Copies = {}

    def copied(part: Any) -> Any:
        if id(part) not in copies:
            copies[id(part)] = new_copy(part)
        return copies[id(part)]

    def new_copy(part: Any) -> Any:
        if isinstance(part, nn.Parameter):
            return nn.Parameter(values_of(part.detach()), requires_grad=False)
        if isinstance(part, PreTrainedConfig | GenerationConfig):
            return deepcopy(part, copies)
        if isinstance(part, OptimizedModule):
            return copied(part._orig_mod)
        if not isinstance(part, nn.Module):
            return copy(part) if isinstance(part, dict | set | list) else part
        module = copies[id(part)] = modules[id(part)] = object.__new__(type(part))
        vars(module).update({name: copied(x) for name, x in vars(part).items()})
        vars(module).pop("_compiled_call_impl", None)  # which `module.compile()` sets
        for name in "_modules", "_parameters":
            vars(module)[name] = {key: copied(x) for key, x in vars(part)[name].items()}
        return module

    shell, rebound = copied(model), dict(modules)
    # A `forward` that is set on the instance, as by accelerate's hooks, would run the original.
    for module in modules.values():
        module.__dict__.update({name: _rebind(x, rebound) for name, x in vars(module).items()})
    return shell


def _rebind(value: Any, rebound: Copies) -> Any:
    """Make a method, partial or closure refer to the copies of the modules that it holds."""
    if id(value) in rebound or not isinstance(value, MethodType | partial | FunctionType):
        return rebound.get(id(value), value)
    rebound[id(value)] = value  # for a function that refers to itself

    changed = False

    def one(part: Any, rebind: Callable[[Any, Copies], Any] = _rebind) -> Any:
        nonlocal changed
        new_part = rebind(part, rebound)
        changed |= new_part is not part
        return new_part

    def by_name(parts: dict[str, Any] | None) -> dict[str, Any]:
        return {name: one(x) for name, x in (parts or {}).items()}

    new: Any
    if isinstance(value, MethodType):
        new = MethodType(one(value.__func__), one(value.__self__))
    elif isinstance(value, partial):
        new = partial(one(value.func), *map(one, value.args), **by_name(value.keywords))
        vars(new).update(vars(value))
    else:
        cells = tuple(one(cell, _rebind_cell) for cell in value.__closure__ or ())
        defaults = tuple(map(one, value.__defaults__ or ()))
        new = FunctionType(value.__code__, value.__globals__, value.__name__, defaults, cells)
        new.__kwdefaults__ = by_name(value.__kwdefaults__)
        vars(new).update(vars(value))
    rebound[id(value)] = new if changed else value
    return rebound[id(value)]


def _rebind_cell(cell: CellType, rebound: Copies) -> CellType:
    """Rebind a closure's variable. One that holds anything else stays shared with the caller."""
    try:
        contents = cell.cell_contents
    except ValueError:  # it has no value yet
        return cell
    new = _rebind(contents, rebound)
    return cell if new is contents else CellType(new)
