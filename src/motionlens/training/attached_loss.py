"""DeltaDirect's loss (Eq. 1 to 5 of arXiv 2605.22823), attached to a model that others train."""

from typing import Any

import torch
from torch import Tensor, nn

from motionlens.core.errors import InputError
from motionlens.models.loading import adapter_of
from motionlens.models.sources import family_of, inner_model

VECTORS = "motion_vectors"  # the key in a batch

_IGNORED = -100  # transformers' label of a token that has no loss


class DeltaDirectLoss:
    """Adds the motion loss, times `weight`, to the loss that a model returns.

    Make it after peft has wrapped the model, and before the Trainer. Each batch must then hold one
    video a row, and `motion_vectors` (rows, frames - 1, 2): each step's direction as (x, y), with
    y downward, or zeros where nothing moves. As in the authors' code, the loss is the mean squared
    error over the moving steps, of a linear head that starts at random.
    """

    def __init__(self, model: Any, weight: float = 1.0) -> None:
        inner = inner_model(model)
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
        # It is a part of the model, so that the Trainer's optimiser finds it.
        width, device = inner.get_input_embeddings().embedding_dim, inner.device
        model.motion_head = nn.Linear(width, 2, device=device)
        self._hooks = [
            model.register_forward_pre_hook(self._take_vectors, with_kwargs=True),
            projector.register_forward_hook(self._keep_tokens),
            model.register_forward_hook(self._add_loss, with_kwargs=True),
        ]

    def remove(self) -> None:
        """Take the loss and its head off the model. Inference needs neither."""
        for hook in self._hooks:
            hook.remove()
        del self._model.motion_head

    def _take_vectors(self, model: nn.Module, args: Any, inputs: dict[str, Any]) -> Any:
        if getattr(model, "_is_replica", False):  # whose threads would share these fields
            raise InputError(
                "DeltaDirectLoss cannot run under DataParallel; use torchrun or one GPU"
            )
        self._vectors, self._tokens = inputs.get(VECTORS), []
        if self._vectors is None and model.training:
            fix = "add it in the collator, and set remove_unused_columns=False"
            raise InputError(f"a batch has no {VECTORS}; {fix}")
        return args, {key: value for key, value in inputs.items() if key != VECTORS}

    def _keep_tokens(self, _: nn.Module, __: Any, tokens: Tensor) -> None:
        if self._vectors is not None:
            self._tokens.append(tokens)

    def _add_loss(self, model: Any, _: Any, inputs: dict[str, Any], output: Any) -> Any:
        if self._vectors is None:
            return output
        if inputs.get("labels") is None:
            raise InputError("a batch has no labels, so the model has no loss to add to")
        frames, vectors = self._frames_and_steps(
            self._vectors.float(), inputs.get("video_grid_thw")
        )
        self._vectors, self._tokens = None, []
        predicted = model.motion_head(frames.diff(dim=1).to(model.motion_head.weight))
        errors = (predicted - nn.functional.normalize(vectors, dim=-1))[vectors.any(dim=-1)]
        loss = errors.square().sum() / max(1, errors.numel())
        self.last, share = loss.item(), 1
        # Given this count, the model's loss is this batch's share of the step's. So must ours be.
        if (in_step := inputs.get("num_items_in_batch")) is not None:
            share = (inputs["labels"][:, 1:] != _IGNORED).sum() / in_step
        output["loss"] = output["loss"] + self.weight * share * loss
        return output

    def _frames_and_steps(self, vectors: Tensor, grids: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return each frame's mean token (rows, frames, D), and the steps between those."""
        if vectors.shape[2:] != (2,) or len(self._tokens) != 1:
            raise InputError(f"each row needs one video, and {VECTORS} (rows, frames - 1, 2)")
        (tokens,), (rows, steps, _) = self._tokens, vectors.shape
        if grids is None:
            means = tokens.float().mean(dim=-2).flatten(0, -2)
        else:  # Qwen fuses frames in pairs, whose steps are between their mean places
            sizes = [
                len(tokens) * h * w // int(grids.prod(dim=1).sum())
                for t, h, w in grids.tolist()
                for _ in range(t)
            ]
            means = torch.stack([pair.float().mean(dim=0) for pair in tokens.split(sizes)])
            padded = nn.functional.pad(vectors, (0, 0, 1, (steps + 1) % 2))
            vectors = padded.cumsum(dim=1).unflatten(1, (-1, 2)).mean(dim=2).diff(dim=1)
        if len(means) != rows * (vectors.shape[1] + 1) or not vectors.shape[1]:
            found = f"{len(means)} {'frames' if grids is None else 'pairs of frames'}"
            raise InputError(f"{VECTORS} has {rows} x {steps} steps, and the model saw {found}")
        return means.unflatten(0, (rows, -1)), vectors
