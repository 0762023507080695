"""Stopping a training whose gradient is not finite."""

from math import inf
from typing import Any

from transformers import TrainerCallback

from motionlens.core.errors import InputError


class RequireFiniteGradients(TrainerCallback):
    """Raise InputError after a step whose gradient held a NaN or an infinity.

    The loss need not show it. DeepSpeed skips such a step without a word, and one process writes
    NaN into the weights. Every step is logged before it is saved, so no checkpoint holds it.
    """

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if "loss" not in (logs := kwargs["logs"]):  # the summary of the whole run
            return
        # After a skipped step, ZeRO-3 still reports the norm of the step before.
        if kwargs["optimizer"].step_was_skipped or not 0 <= logs["grad_norm"] < inf:
            raise InputError(
                f"training: the gradient is not finite at step {state.global_step}; lower the "
                "learning rates, or try the model's `precision: float32`"
            )
