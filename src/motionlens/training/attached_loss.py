"""DeltaDirect's loss (Eq. 1 to 5 of arXiv 2605.22823), attached to a model that others train."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from motionlens.core.errors import InputError
from motionlens.models.loading import adapter_of
from motionlens.models.wrappers import family_of, inner_model, unwrapped
from motionlens.training.trainer_hooks import SHARE, Head, hook_trainers

VECTORS = "motion_vectors"  # the key in a batch

_IGNORED = -100  # transformers' label of a token that has no loss
_AFTER_PEFT = "make it after peft has wrapped the model, as in DeltaDirectLoss(trainer.model)"
_ADD_VECTORS = (
    f"a batch has no {VECTORS}; add it in the collator, and set remove_unused_columns=False. "
    "A trainer that does not pass its batch on to the model cannot train this loss"
)


class DeltaDirectLoss:
    """Adds DeltaDirect's motion loss to the loss of the Trainer that trains a model.

    In a training loop of your own, it is added to the `loss` that the model returns. As in the
    authors' code, the loss is the mean squared error over the moving steps, of a linear head that
    starts at random.

    Make it after peft has wrapped the model, and before training. Each row of a batch must then
    hold one video, and the batch must hold `motion_vectors`, of shape (rows, frames - 1, 2). That
    is the direction of each step between two frames as (x, y), with y downward, or zeros where
    nothing moves.

    Args:
        model: A transformers or peft model of a known family, whose projector is trainable.
        weight: The factor by which the motion loss is multiplied.

    Attributes:
        last: The last batch's motion loss before `weight` is applied, or `None` before any batch.

    Methods:
        remove(): Takes the loss and its head off the model. Inference needs neither.

    Raises:
        InputError: If the projector is frozen, or the model has this loss already. During training,
            it is raised if a batch lacks `motion_vectors`, or if the update would drop the loss.
    """

    def __init__(self, model: Any, weight: float = 1.0) -> None:
        model, inner = unwrapped(model), inner_model(model)
        projector = inner.get_submodule(adapter_of(family_of(model)).projector_path)
        if not any(x.requires_grad for x in projector.parameters()):
            fix = "unfreeze it, or with peft, name it in modules_to_save"
            raise InputError(f"DeltaDirectLoss trains the projector, which is frozen; {fix}")
        if hasattr(model, "motion_head"):
            raise InputError("this model has a DeltaDirectLoss already; call its remove()")
        self.weight, self._model = weight, model
        self.last: float | None = None  # the last batch's motion loss, before `weight`
        self._vectors: Tensor | None = None
        self._tokens: list[Tensor] = []
        self._collected: list[Tensor] | None = None  # while a Trainer computes its loss
        # It is a part of the model, so that the Trainer's optimiser finds it.
        width, device = inner.get_input_embeddings().embedding_dim, inner.device
        self._head = model.motion_head = Head(self, width, 2, device)
        self._hooks = [
            model.register_forward_pre_hook(self._take_vectors, with_kwargs=True),
            projector.register_forward_hook(self._keep_tokens),
            model.register_forward_hook(self._add_loss, with_kwargs=True),
        ]
        hook_trainers()

    def remove(self) -> None:
        """Take the loss and its head off the model. Inference needs neither."""
        for hook in self._hooks:
            hook.remove()
        del self._model.motion_head

    # For a Trainer.

    def count_terms(self, batch: Mapping[str, Any]) -> int:
        """Count the moving steps of a batch, over which the loss is a mean."""
        if batch.get(VECTORS) is None:
            return 0
        return int(_steps(batch[VECTORS], batch.get("video_grid_thw")).any(dim=-1).sum())

    @contextmanager
    def collected(self) -> Iterator[list[Tensor]]:
        """Yield a list that gets each pass's weighted loss, which the model's own then lacks."""
        is_training = self._model.training and torch.is_grad_enabled()
        if is_training and not self._head.weight.requires_grad:
            raise InputError(f"the head of DeltaDirectLoss has been frozen; {_AFTER_PEFT}")
        self._collected = []
        try:
            yield self._collected
            if is_training and not self._collected:
                cause = "this trainer never calls the model that has the DeltaDirectLoss"
                raise InputError(f"{cause}, so it would drop the loss; {_AFTER_PEFT}")
        finally:
            self._collected = None

    # Hooks on the model.

    @torch.compiler.disable
    def _take_vectors(self, model: nn.Module, args: Any, inputs: dict[str, Any]) -> Any:
        if getattr(model, "_is_replica", False):  # whose threads would share these fields
            raise InputError(
                "DeltaDirectLoss cannot run under DataParallel; use torchrun or one GPU"
            )
        self._vectors, self._tokens = inputs.get(VECTORS), []
        if self._vectors is None and model.training and torch.is_grad_enabled():
            raise InputError(_ADD_VECTORS)
        if self._collected and not torch.is_grad_enabled():  # a second pass, for metrics
            self._vectors = None
        return args, {key: value for key, value in inputs.items() if key not in (VECTORS, SHARE)}

    @torch.compiler.disable
    def _keep_tokens(self, _: nn.Module, __: Any, tokens: Tensor) -> None:
        if self._vectors is not None:
            self._tokens.append(tokens)

    @torch.compiler.disable
    def _add_loss(self, model: Any, _: Any, inputs: dict[str, Any], output: Any) -> Any:
        if self._vectors is None:
            return output
        vectors, tokens = self._vectors, self._tokens
        self._vectors, self._tokens = None, []
        loss = self._motion_loss(tokens, vectors, inputs.get("video_grid_thw"))
        self.last, loss = loss.item(), self.weight * loss
        if torch.is_grad_enabled() and not tokens[0].requires_grad:
            cause = "it has been frozen, or lies in a reentrant checkpoint"
            raise InputError(f"DeltaDirectLoss cannot train the projector: {cause}")
        if self._collected is not None:
            self._collected.append(loss)
            return _plus(output, 0 * loss)  # DDP takes weights that no output needs for unused
        if inputs.get("labels") is None:
            if torch.is_grad_enabled():
                raise InputError("a batch has no labels, so the model has no loss to add to")
            return output
        if loss.requires_grad:
            _require_in_backward(loss, tokens[0])
        # Given this count, the model's loss is this batch's share of the step's. So must ours be.
        if (in_step := inputs.get("num_items_in_batch")) is not None:
            loss = loss * (inputs["labels"][:, 1:] != _IGNORED).sum() / in_step
        return _plus(output, loss)

    def _motion_loss(self, tokens: list[Tensor], vectors: Tensor, grids: Tensor | None) -> Tensor:
        steps = _steps(vectors, grids)
        if len(tokens) != 1:
            raise InputError(f"each row needs one video, and {VECTORS} (rows, frames - 1, 2)")
        means, (rows, count, _) = _mean_tokens(tokens[0], grids), steps.shape
        if len(means) != rows * (count + 1) or not count:
            given = f"{rows} x {vectors.shape[1]} steps"
            found = f"{len(means)} {'frames' if grids is None else 'pairs of frames'}"
            raise InputError(f"{VECTORS} has {given}, and the model saw {found}")
        predicted = self._head(means.unflatten(0, (rows, -1)).diff(dim=1).to(self._head.weight))
        errors = (predicted - nn.functional.normalize(steps, dim=-1))[steps.any(dim=-1)]
        return errors.square().sum() / max(1, errors.numel())


def _steps(vectors: Tensor, grids: Tensor | None) -> Tensor:
    """Return the steps between the encoder's frames. Qwen's are between its pairs' mean places."""
    if not torch.is_tensor(vectors) or vectors.shape[2:] != (2,):
        raise InputError(f"each row needs one video, and {VECTORS} (rows, frames - 1, 2)")
    if grids is None:
        return vectors.float()
    padded = nn.functional.pad(vectors.float(), (0, 0, 1, (vectors.shape[1] + 1) % 2))
    return padded.cumsum(dim=1).unflatten(1, (-1, 2)).mean(dim=2).diff(dim=1)


def _mean_tokens(tokens: Tensor, grids: Tensor | None) -> Tensor:
    """Return the mean token (frames, D) of each of the encoder's frames, row after row."""
    if grids is None:
        return tokens.float().mean(dim=-2).flatten(0, -2)
    patches = int(grids.prod(dim=1).sum())
    sizes = [len(tokens) * h * w // patches for t, h, w in grids.tolist() for _ in range(t)]
    return torch.stack([pair.float().mean(dim=0) for pair in tokens.split(sizes)])


def _plus(output: Any, term: Tensor) -> Any:
    """Add to a model's first output, which is its loss if it has one."""
    if isinstance(output, tuple):
        return output[0] + term, *output[1:]
    first = next(iter(output))
    output[first] = output[first] + term
    return output


def _require_in_backward(loss: Tensor, tokens: Tensor) -> None:
    """Make a backward pass raise if it reaches the projector's tokens, and not through `loss`."""
    gradients: list[Tensor | None] = []

    def check(_: Tensor) -> None:
        if all(gradient is None for gradient in gradients):
            fix = "use the `loss` that the model returns, or a Trainer's compute_loss"
            raise InputError(f"this training drops the DeltaDirectLoss; {fix}")

    loss.register_hook(gradients.append)
    tokens.register_hook(check)
