"""Evaluation, against a batched loop over `generate`. Both give each option's log-probability."""

import torch

from motionlens.core.records import batches
from motionlens.evaluation.asking import ask
from motionlens.models.features import fill_cache
from motionlens.models.loading import load_backbone
from motionlens.speed import plain
from motionlens.speed.racing import Setup, Work
from motionlens.speed.workload import questions

_BATCH, _NEW_TOKENS = 4, 4


def ours(setup: Setup, rotations: int, cached: bool = False) -> Work:
    backbone, examples = load_backbone(setup.checkpoint), questions(setup, rotations)
    if cache := setup.folder / "features" if cached else None:
        fill_cache(cache, backbone, examples, "Encoding")
    return lambda: [
        record.option_scores
        for batch in batches(examples, _BATCH, setup.folder).values()
        for record in ask(backbone, batch, _NEW_TOKENS, cache)
    ]


def baseline(setup: Setup, rotations: int) -> Work:
    (model, processor), examples = plain.load(setup), questions(setup, rotations)
    letters = [
        processor.tokenizer.encode(f" {x}", add_special_tokens=False) for x in examples[0].replies
    ]
    firsts = [token for (token,) in letters]
    end = processor.tokenizer.convert_tokens_to_ids(processor.end_of_utterance_token)

    @torch.inference_mode()
    def work() -> list[list[float]]:
        scores = []
        for at in range(0, len(examples), _BATCH):
            batch = examples[at : at + _BATCH]
            output = model.generate(
                **plain.inputs(processor, batch, [""] * len(batch), side="left"),
                max_new_tokens=_NEW_TOKENS,
                do_sample=False,
                eos_token_id=end,
                return_dict_in_generate=True,
                output_logits=True,
            )
            scores += output.logits[0].log_softmax(dim=-1)[:, firsts].tolist()
        return scores

    return work
