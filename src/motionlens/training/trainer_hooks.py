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
from transformers import Trainer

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


@cache
def hook_trainers() -> None:
    """Make each Trainer look for a Head: once it is made, and before it computes a loss."""
    for name in "__init__", "compute_loss_context_manager":
        setattr(Trainer, name, _then_hooking(getattr(Trainer, name)))
    Trainer.get_batch_samples = _with_shares(Trainer.get_batch_samples)


def _loss_of(trainer: Trainer) -> Attached | None:
    return next((x.loss for x in trainer.model.modules() if isinstance(x, Head)), None)


def _then_hooking(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def then_hooking(trainer: Trainer, *args: Any, **kwargs: Any) -> Any:
        result = method(trainer, *args, **kwargs)
        # On the instance, since a subclass's `compute_loss` need not call the Trainer's.
        if not hasattr(trainer, _HOOKED) and _loss_of(trainer):
            trainer.compute_loss = _with_attached_loss(trainer, trainer.compute_loss)
            setattr(trainer, _HOOKED, True)
        return result

    return then_hooking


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
