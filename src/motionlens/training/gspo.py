"""Motion-o's second phase of training: GSPO, as TRL's GRPOTrainer over a Policy.

TRL's loss takes no video, and trains on bare placeholders without a word. So a "prompt" here is
just an example's number, and the Policy does every pass.
"""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.functional import pad
from transformers import PrinterCallback, TrainerCallback
from trl import GRPOConfig, GRPOTrainer
from trl.trainer.utils import split_tensor_dict

from motionlens.core.errors import InputError
from motionlens.core.example import Example
from motionlens.core.files import atomic, write_json
from motionlens.datasets.stgr.prompts import TRACED
from motionlens.datasets.stgr.truth import Truth
from motionlens.methods import attach_stored
from motionlens.methods.tuning import TunesModel
from motionlens.models.backbone import Backbone
from motionlens.motion.numeric import in_words
from motionlens.settings.gspo import OUR_REWARD, Gspo, Reward
from motionlens.training import runs
from motionlens.training.gradients import RequireFiniteGradients
from motionlens.training.policy import Policy
from motionlens.training.rewards import score_trace

os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"  # of rollout_func: TRL is pinned, and tests hold it


class GspoTrainer(GRPOTrainer):
    def __init__(
        self,
        backbone: Backbone,
        examples: Sequence[Example],
        recipe: Gspo,
        adapter: Path,
        cache: Path | None,
        reward: Reward,
        **kwargs: Any,
    ) -> None:
        self.examples, self.recipe, self._reward = examples, recipe, reward
        self.policy, self._sample = Policy(backbone, recipe, cache), ""
        self.methods = attach_stored(backbone, adapter)
        tuned = cast(TunesModel, self.methods[0]).tuned
        backbone.halve_decoder()
        is_whole = tuned is backbone.model  # of an adapter, TRL itself keeps a frozen copy
        if is_whole:
            kwargs["args"].beta = 0  # or TRL would load the untuned model as the reference
        super().__init__(
            tuned,
            list(map(_reward, recipe.terms)),
            train_dataset=Dataset.from_dict({"prompt": list(map(str, range(len(examples))))}),
            processing_class=backbone.tokenizer,
            rollout_func=lambda prompts, _: self._roll_out(prompts),
            **kwargs,
        )
        if is_whole and self.recipe.kl_weight:
            self.beta, self._reference = self.recipe.kl_weight, self.policy.frozen_copy()
            self.ref_model = self._reference.backbone.model
        self.eos_token_ids = [backbone.end_of_turn]
        self.remove_callback(PrinterCallback)
        self.add_callback(RequireFiniteGradients)

    def _roll_out(self, prompts: list[str]) -> dict[str, list[Any]]:
        rows: dict[str, list[Any]] = defaultdict(list)
        progress = min(1, (self.state.global_step + 1) / max(1, self.state.max_steps))
        self.model.eval()  # activation checkpointing would drop the cache
        numbers = list(map(int, prompts[:: self.recipe.group]))  # each comes once for each member
        examples = [self.examples[number] for number in numbers]
        records = [json.loads(example.record) for example in examples]
        tracked = [x for x, y in zip(examples, records, strict=True) if Truth.of(y).tracked]
        self.policy.start_round(examples)
        groups = self.policy.sample(examples, tracked if "grounding" in self.recipe.terms else ())
        for number, record, (group, still) in zip(numbers, records, groups, strict=True):
            for tokens, log_probs, _ in group:
                rows["prompt_ids"].append([number])
                rows["completion_ids"].append(tokens)
                rows["logprobs"].append(log_probs)
            rows["scores"] += self._scores([x.text for x in group], still, record, progress)
            self._sample = group[0].text
        self.model.train()
        return dict(rows)

    def _scores(
        self, traces: Sequence[str], still: str | None, record: dict[str, Any], progress: float
    ) -> list[dict[str, float]]:
        """Give each trace of a group its rewards. `still` is the trace on frozen frames."""
        read = in_words if record.get("tags") == "numeric" else str
        frozen, grounding = still and read(still), self._reward.grounding
        scores = [
            score_trace(read(trace), record, frozen, progress, grounding=grounding)
            for trace in traces
        ]
        if self._reward.is_shuffled:  # by torch's generator, which a checkpoint restores
            return [scores[at] for at in torch.randperm(len(scores))]
        return scores

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        scored: dict[str, Any] = super()._generate_and_score_completions(inputs)
        self._groups = split_tensor_dict(scored, self.args.steps_per_generation)
        return scored

    def _prepare_inputs(self, generation_batch: Any) -> dict[str, Any]:
        """Return one whole group, where TRL would mix them.

        A pass then holds one clip, and rounds as the pass that gave the old log-probabilities did.
        """
        super()._prepare_inputs(generation_batch)
        return dict(self._groups[self._step % len(self._groups)])

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Tensor, attention_mask: Tensor, logits_to_keep: int, **_: Any
    ) -> tuple[Tensor, Tensor, None]:
        numbers, tokens = input_ids[:, -logits_to_keep - 1], input_ids[:, -logits_to_keep:]
        lengths = attention_mask[:, -logits_to_keep:].sum(dim=1)
        policy = self._reference if model is self.ref_model else self.policy
        scored: dict[int, tuple[Tensor, Tensor]] = {}
        for number in numbers.unique().tolist():
            rows = (numbers == number).nonzero()[:, 0].tolist()
            completions = [tokens[row, : lengths[row]].tolist() for row in rows]
            scored |= zip(rows, policy.score(self.examples[number], completions), strict=True)
        log_probs, entropies = (
            torch.stack([pad(x, (0, logits_to_keep - len(x))) for x in column])
            for column in zip(*(scored[row] for row in sorted(scored)), strict=True)
        )
        return log_probs, entropies, None

    def _send_telemetry(self) -> None:
        """Send nothing. TRL would report each run to the hub."""

    def log(self, logs: dict[str, Any], start_time: float | None = None) -> None:
        sample, self._sample = self._sample, ""
        super().log(logs | {"sample": sample} if sample else logs, start_time)


def _reward(term: str) -> Callable[..., list[float | None]]:
    def reward(scores: list[dict[str, float]], **_: Any) -> list[float | None]:
        return [each.get(term) for each in scores]

    reward.__name__ = term  # its name in the logs
    return reward


def make_trainer(
    backbone: Backbone,
    examples: Sequence[Example],
    recipe: Gspo,
    adapter: Path,
    checkpoints: Path,
    seed: int = 0,
    cache: Path | None = None,
    callbacks: Sequence[TrainerCallback] = (),
    reward: Reward = OUR_REWARD,
) -> GspoTrainer:
    _, ranks = runs.rank_and_world_size()
    if recipe.prompts % ranks:
        raise InputError(f"motion_o.gspo.prompts: must be a multiple of the {ranks} GPUs")
    asked = [example for example in examples if example.task == TRACED]
    for example in asked:
        try:
            Truth.of(json.loads(example.record))
        except InputError as error:
            raise InputError(f"{example.scene}: {error}") from error
    (rounds, spare), on_gpu = divmod(len(asked), recipe.prompts), backbone.device.type == "cuda"
    if not rounds:
        raise InputError(f"motion_o.gspo.prompts: is more than the mix's {len(asked)} row(s)")
    if spare:
        print(f"GSPO: {spare} row(s) fill no round, and go unused", file=sys.stderr)
    arguments = runs.trainer_arguments(
        GRPOConfig,
        checkpoints,
        zero=2,
        seed=seed,
        importance_sampling_level="sequence",
        loss_type="grpo",
        epsilon=recipe.clip[0],
        epsilon_high=recipe.clip[1],
        beta=recipe.kl_weight,
        use_bias_correction_kl=False,
        disable_dropout=True,  # its noise would swamp so narrow a clip
        num_generations=recipe.group,
        per_device_train_batch_size=recipe.group,
        gradient_accumulation_steps=recipe.prompts // ranks,
        num_iterations=recipe.updates,
        max_steps=rounds * recipe.updates,
        learning_rate=recipe.learning_rate,
        lr_scheduler_type="cosine",
        warmup_steps=recipe.warmup,
        scale_rewards=recipe.scaling,
        weight_decay=0.01,
        max_grad_norm=5,
        save_steps=recipe.updates * max(1, rounds // runs.SAVES),  # a round's rollouts are not kept
        pad_to_multiple_of=None,
        activation_checkpointing=on_gpu,
        bf16=False,  # precision is the backbone's business
        use_cpu=not on_gpu,
    )
    return GspoTrainer(
        backbone, asked, recipe, adapter, cache, reward, args=arguments, callbacks=list(callbacks)
    )


def reinforce(
    backbone: Backbone,
    examples: Sequence[Example],
    recipe: Gspo,
    adapter: Path,
    output: Path,
    work: Path,
    seed: int = 0,
    cache: Path | None = None,
    name: str = "the model",
    callbacks: Sequence[TrainerCallback] = (),
    reward: Reward = OUR_REWARD,
) -> None:
    """Tune `adapter` further into `output`, continuing from the last checkpoint in `work`."""
    rank, ranks = runs.rank_and_world_size()
    if rank == 0:
        label, curves = f"Training {name}", output.with_name("curves")
        callbacks = [runs.Reporter(label, curves, "rewards/trajectory/mean"), *callbacks]
    checkpoints, last = runs.checkpoints_in(work, ranks, zero=2)
    trainer = make_trainer(
        backbone, examples, recipe, adapter, checkpoints, seed, cache, callbacks, reward
    )
    trainer.train(resume_from_checkpoint=last)
    if rank == 0:
        with atomic(output) as scratch:
            for method in trainer.methods:
                method.save(backbone, scratch)
            write_json(scratch / "losses.json", trainer.state.log_history[:-1])
