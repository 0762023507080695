"""Evaluation, against a batched loop over `generate`. Both give each option's log-probability."""

from functools import partial
from pathlib import Path

import torch

from motionlens.core.example import Example
from motionlens.core.records import batches, read_records, write_records
from motionlens.core.shard import WHOLE
from motionlens.evaluation.asking import ask, unanswered
from motionlens.models.backbone import Backbone
from motionlens.models.features import fill_cache
from motionlens.studies.speed import plain
from motionlens.studies.speed.timing import Setup, Work
from motionlens.studies.speed.workload import questions

_BATCH, _NEW_TOKENS = 4, 4


def ours(setup: Setup, rotations: int, cached: bool = False) -> Work:
    backbone, examples = setup.backbone(), questions(setup, rotations)
    if cache := setup.folder / "features" if cached else None:
        fill_cache(cache, backbone, examples, "Encoding")
    return partial(_evaluate, backbone, examples, cache, setup.folder / "records")


def as_a_job(setup: Setup) -> Work:
    """Evaluate at the frame size that the workflow uses."""
    backbone, examples = setup.backbone(setup.settings.frame_size), questions(setup, rotations=4)
    return partial(_evaluate, backbone, examples, None, setup.folder / "records")


def _evaluate(
    backbone: Backbone, examples: list[Example], cache: Path | None, work: Path
) -> list[list[float]]:
    for file, batch in unanswered(backbone, examples, _BATCH, work, WHOLE, "the clips"):
        write_records(file, ask(backbone, batch, _NEW_TOKENS, cache))
    files = batches(examples, _BATCH, work)
    return [list(scores) for file in files for scores in read_records(file)["option_scores"]]


def baseline(setup: Setup, rotations: int) -> Work:
    (model, processor), examples = plain.load(setup), questions(setup, rotations)
    tokenizer = processor.tokenizer
    letters = [tokenizer.encode(f" {x}", add_special_tokens=False) for x in examples[0].replies]
    firsts = [token for (token,) in letters]
    end = tokenizer.convert_tokens_to_ids(processor.end_of_utterance_token)
    size = _BATCH * rotations if setup.device == "cuda" else _BATCH  # a CPU gains nothing by more

    @torch.inference_mode()
    def work() -> list[list[float]]:
        scores = []
        for at in range(0, len(examples), size):
            batch = examples[at : at + size]
            output = model.generate(
                **plain.inputs(processor, batch, [""] * len(batch)).to(model.device, model.dtype),
                max_new_tokens=_NEW_TOKENS,
                do_sample=False,
                eos_token_id=end,
                return_dict_in_generate=True,
                output_logits=True,
            )
            scores += output.logits[0].float().log_softmax(dim=-1)[:, firsts].tolist()
        return scores

    return work
