"""Adding a loss that is attached to a model to the loss of any Trainer that trains the model.

A Trainer need not use the loss that a model returns. TRL's computes its own from log-probabilities,
and label smoothing and `compute_loss_func` start from the logits. A model cannot reach its Trainer,
so the class Trainer is made to look for such a loss. It is unchanged for every other model.
"""

from collections.abc import Callable, Mapping, MutableMapping
from contextlib import AbstractContextManager
from functools import cache, wraps
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from transformers import Trainer, TrainerCallback
from transformers.trainer_callback import ExportableState

from motionlens.models.wrappers import is_peft, unwrapped

SHARE = "motion_share"  # the key in a batch: its share of the terms of its update

_HOOKED = "_adds_motion_loss"


class Attached(Protocol):
    """A loss that is a mean over some terms of each batch."""

    def count_terms(self, batch: Mapping[str, Any]) -> int: ...

    def collected(self) -> AbstractContextManager[list[Tensor]]: ...


class Head(nn.Linear):
    """The head of an attached loss, by which a Trainer finds the loss in its model."""

    def __init__(self, loss: Attached, inputs: int, outputs: int, device: torch.device) -> None:
        super().__init__(inputs, outputs, device=device)
        self.loss = loss


class MotionHeadState(TrainerCallback, ExportableState):
    """Keeps a Head in the Trainer's state, since peft's checkpoints hold the adapter alone."""

    _head: Head | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        self._head = _head_of(model)
        saved = state.stateful_callbacks.setdefault(type(self).__name__, self.state())
        if self._head and state.global_step and saved["weights"]:  # it is being resumed
            self._head.load_state_dict({k: torch.tensor(x) for k, x in saved["weights"].items()})

    def state(self) -> dict[str, Any]:
        weights = self._head.state_dict() if self._head else {}
        listed = {name: x.tolist() for name, x in weights.items()}
        return {"args": {}, "attributes": {}, "weights": listed}


@cache
def hook_trainers() -> None:
    """Make each Trainer look for a Head, which may be added before or after it is made."""
    initialise = Trainer.__init__

    @wraps(initialise)
    def __init__(trainer: Trainer, *args: Any, **kwargs: Any) -> None:
        initialise(trainer, *args, **kwargs)
        _hook(trainer)

    Trainer.__init__ = __init__
    for name in "train", "compute_loss_context_manager":  # the second also precedes an evaluation
        setattr(Trainer, name, _hooking_first(getattr(Trainer, name)))
    Trainer.get_batch_samples = _with_shares(Trainer.get_batch_samples)


def _hooking_first(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def hooking_first(trainer: Trainer, *args: Any, **kwargs: Any) -> Any:
        _hook(trainer)
        return method(trainer, *args, **kwargs)

    return hooking_first


def _hook(trainer: Trainer) -> None:
    if hasattr(trainer, _HOOKED) or not _loss_of(trainer):
        return
    setattr(trainer, _HOOKED, True)
    # On the instance, since a subclass's `compute_loss` need not call the Trainer's.
    trainer.compute_loss = _with_attached_loss(trainer, trainer.compute_loss)
    is_sharded = trainer.is_deepspeed_enabled or trainer.is_fsdp_enabled
    if is_peft(unwrapped(trainer.model)) and not is_sharded:
        trainer.add_callback(MotionHeadState())


def _head_of(model: nn.Module) -> Head | None:
    return next((x for x in model.modules() if isinstance(x, Head)), None)


def _loss_of(trainer: Trainer) -> Attached | None:
    return head.loss if (head := _head_of(trainer.model)) else None


def _with_shares(get_batch_samples: Callable[..., Any]) -> Callable[..., Any]:
    """Give each batch its share, so that the loss is one mean over all batches and ranks."""

    @wraps(get_batch_samples)
    def with_shares(trainer: Trainer, *args: Any, **kwargs: Any) -> Any:
        batches, tokens = get_batch_samples(trainer, *args, **kwargs)
        if (loss := _loss_of(trainer)) and all(isinstance(x, Mapping) for x in batches):
            counts = list(map(loss.count_terms, batches))
            own = torch.tensor(float(sum(counts)), device=trainer.args.device)
            total = trainer.accelerator.reduce(own, "mean").item() or 1  # as gradients are averaged
            batches = [{**x, SHARE: n / total} for x, n in zip(batches, counts, strict=True)]
        return batches, tokens

    return with_shares


def _with_attached_loss(trainer: Trainer, compute_loss: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(compute_loss)
    def with_attached_loss(model: nn.Module, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not (attached := _loss_of(trainer)):  # it has been removed
            return compute_loss(model, inputs, *args, **kwargs)
        share = inputs.pop(SHARE, None) if isinstance(inputs, MutableMapping) else None
        with attached.collected() as passes:
            result = compute_loss(model, inputs, *args, **kwargs)
        if not passes:  # in an evaluation whose batches have nothing for it
            return result
        # A pass without gradients, as for a teacher, only counts where there is no other.
        term = torch.stack([x for x in passes if x.requires_grad] or passes).mean()
        if share is not None:
            term = term * share * _later_divisor(trainer, kwargs.get("num_items_in_batch"))
        return (result[0] + term, *result[1:]) if isinstance(result, tuple) else result + term

    return with_attached_loss


def _later_divisor(trainer: Trainer, tokens: Tensor | None) -> int:
    """Return what `Trainer.training_step` will divide the loss by, for gradient accumulation."""
    is_scaled = trainer.loss_is_scaled_for_ga
    if is_scaled is None:
        is_by_tokens = trainer.model_accepts_loss_kwargs and tokens is not None
        is_scaled = is_by_tokens or trainer.compute_loss_func is not None
    return 1 if is_scaled else trainer.current_gradient_accumulation_steps
