"""Long replies of uneven lengths, four a clip, against batched `generate`. Both give the tokens.

A reply ends at its own limit, and never by a stop token, so that any weights give the same work.
"""

from itertools import chain
from typing import Any

import torch
from transformers import StoppingCriteria

from motionlens.evaluation.asking import pack
from motionlens.models.generation import continue_branches, prefill
from motionlens.studies.speed import plain
from motionlens.studies.speed.timing import Setup, Work
from motionlens.studies.speed.workload import questions

_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of max_new_tokens, in a clip's replies
_BATCH = 4  # clips for ours, and on a CPU questions for the baseline


def _limits(setup: Setup) -> list[int]:
    return [max(1, round(share * setup.settings.max_new_tokens)) for share in _SHARES]


def ours(setup: Setup) -> Work:
    backbone, examples, limits = setup.backbone(), questions(setup, len(_SHARES)), _limits(setup)
    size = _BATCH * len(limits)

    @torch.no_grad()
    def work() -> list[int]:
        tokens = list[int]()
        for at in range(0, len(examples), size):
            packed = pack(backbone, examples[at : at + size], None)
            ends = [[asked.end for asked in row] for row in packed.asked]
            begun = packed.batch, *prefill(backbone, packed.batch)
            replies = continue_branches(
                backbone, *begun, ends, 1, extend=lambda _, x, __: limits[x], stops=()
            )
            tokens += chain(*chain(*replies))
        return tokens

    return work


class _OwnLimits(StoppingCriteria):
    def __init__(self, ends: torch.Tensor) -> None:
        self._ends = ends

    def __call__(self, input_ids: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return self._ends <= input_ids.shape[1]


def baseline(setup: Setup) -> Work:
    (model, processor), examples = plain.load(setup), questions(setup, len(_SHARES))
    limits = _limits(setup) * (_BATCH if setup.device == "cuda" else 1)
    model.generation_config.eos_token_id = None

    @torch.inference_mode()
    def work() -> list[int]:
        tokens = []
        for at in range(0, len(examples), len(limits)):
            batch = examples[at : at + len(limits)]
            inputs = plain.inputs(processor, batch, [""] * len(batch)).to(model.device, model.dtype)
            start = inputs.input_ids.shape[1]
            ends = start + inputs.input_ids.new_tensor(limits[: len(batch)])
            output = model.generate(
                **inputs,
                max_new_tokens=max(limits),
                do_sample=False,
                stopping_criteria=[_OwnLimits(ends)],
            )
            for row, end in zip(output.tolist(), ends.tolist(), strict=True):
                tokens += row[start:end]
        return tokens

    return work
