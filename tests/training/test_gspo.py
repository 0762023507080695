"""GSPO, through the real GRPOTrainer, on tiny models of the real classes."""

import json
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import gspo_rig
from support.gspo_rig import FAMILIES, RECIPE, rewarding_noise, start_of, stories, whole_and_resumed
from support.ranks import run_two_ranks
from support.stock import stock_log_probs
from support.traces import EAST, FROZEN, OUT, STILL, row, seen, trace
from transformers import TopPLogitsWarper

from motionlens import InputError, score_trace
from motionlens.core.checkpoints import WEIGHTS, WHOLE_WEIGHTS
from motionlens.core.files import read_json
from motionlens.datasets.clips import ClipLoader
from motionlens.datasets.stgr.prompts import frozen
from motionlens.evaluation.asking import ask
from motionlens.methods import load_adapter
from motionlens.models.loading import load_backbone
from motionlens.motion.traces import Tag, as_fractions
from motionlens.settings.gspo import PAPERS_REWARD, TERMS, Reward
from motionlens.training.gspo import GspoTrainer, make_trainer
from motionlens.training.policy import Policy, Rollout, nucleus

every_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture(scope="module", autouse=True)
def adapters(folders):
    for family in FAMILIES:
        gspo_rig.write_adapter(folders[family])


@pytest.fixture(scope="module")
def whole(folders, tmp_path_factory):
    """Qwen3-VL, with its whole decoder tuned."""
    folder = tmp_path_factory.mktemp("whole")
    (folder / "model").symlink_to(folders["qwen3_vl"] / "model")
    gspo_rig.write_whole(folder)
    return folder


@pytest.fixture
def folder(folders, family):
    return folders[family]


@pytest.fixture
def backbone(folder):
    return load_backbone(folder / "model")


@every_family
def test_log_probabilities_are_the_stock_models_and_depend_on_the_video(backbone):
    one, other = stories(2)
    other, tokens = replace(one, source=other.source), backbone.tokenize("moving in this video")
    policy = Policy(backbone, RECIPE.model_copy(update={"temperature": 1.0}), None)
    policy.banned = policy.banned[:0]
    (ours, _), _ = policy.score(one, [tokens, tokens[:1]])
    assert ours.tolist() == pytest.approx(stock_log_probs(backbone, one, tokens).tolist(), abs=1e-3)
    assert ours.tolist() != pytest.approx(policy.score(other, [tokens])[0][0].tolist(), abs=1e-2)


@every_family
def test_the_frozen_trace_is_the_greedy_one_on_frozen_frames(backbone):
    policy, (example,) = Policy(backbone, RECIPE, None), stories(1)
    policy.banned = policy.banned[:0]
    moving, record = ask(backbone, [example, frozen(example, (0, 2, 3.5))], RECIPE.max_new_tokens)
    assert moving.reply != record.reply
    (group,) = policy.sample([example], with_frozen=[example])
    assert group.still == as_fractions(record.reply, record.box_units)


@every_family
def test_prompts_that_are_sampled_together_get_what_each_gets_alone(backbone):
    examples = stories(5)  # more than one pass holds
    greedy = Policy(backbone, RECIPE.model_copy(update={"top_p": 1e-6}), None)
    together = greedy.sample(examples, with_frozen=examples[1::2])
    assert [group.still is not None for group in together] == [False, True, False, True, False]
    for example, group in zip(examples, together, strict=True):
        (alone,) = greedy.sample([example], with_frozen=examples[1::2])
        assert group.still == alone.still
        for rollout, expected in zip(group.rollouts, alone.rollouts, strict=True):
            assert rollout.tokens == expected.tokens
            assert rollout.log_probs == pytest.approx(expected.log_probs, abs=1e-3)
    assert len({group.rollouts[0].log_probs[0] for group in together}) == len(examples)


@every_family
def test_sampling_saves_nothing_for_a_backward_pass(backbone):
    backbone.model.requires_grad_()
    saved, examples = [], stories(1)
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda tensor: tensor):
        Policy(backbone, RECIPE, None).sample(examples, with_frozen=examples)
    assert not saved


@pytest.mark.parametrize("top_p", [1e-6, 0.5, 0.95, 1])
@pytest.mark.parametrize("sharpness", [0.1, 3, 20])
def test_the_nucleus_is_that_of_transformers(top_p, sharpness):
    logits = torch.randn(16, 500, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    log_probs = (sharpness * logits).index_fill(-1, torch.tensor(7), -torch.inf).log_softmax(dim=-1)
    assert torch.equal(nucleus(log_probs, top_p), TopPLogitsWarper(top_p)(None, log_probs))


@every_family
def test_a_placeholder_is_never_sampled_however_likely(backbone):
    head, config = backbone.model.get_output_embeddings(), backbone.model.config
    placeholders = {
        getattr(config, f"{x}_token_id", backbone.placeholder) for x in ("image", "video")
    }
    head.register_forward_hook(lambda _, __, x: x.index_fill(-1, torch.tensor([*placeholders]), 99))
    ((group, _),) = Policy(backbone, RECIPE, None).sample(stories(1))
    assert placeholders.isdisjoint(token for rollout in group for token in rollout.tokens)
    assert len({tuple(rollout.tokens) for rollout in group}) > 1


@every_family
def test_a_prompt_that_leaves_no_room_is_refused(backbone):
    (example,), policy = stories(1), Policy(backbone, RECIPE, None)
    last = policy._show(example).prompts[0][0].positions[-1][0]
    backbone.decoder.config.max_position_embeddings = last + RECIPE.max_new_tokens
    with pytest.raises(InputError, match="leaves room for 4 new tokens"):
        policy.sample([example])


@pytest.mark.parametrize("family", ["smolvlm"])
def test_a_round_loads_each_clip_once_for_all_of_its_passes(
    backbone, folder, tmp_path, monkeypatch
):
    loaded, load = [], ClipLoader.clip
    monkeypatch.setattr(ClipLoader, "clip", lambda *both: loaded.append(both[1]) or load(*both))
    examples = stories(2)
    trainer = make_trainer(backbone, examples, *start_of(folder), tmp_path)
    with rewarding_noise():
        trainer.train()
    assert [loaded.count(example.source) for example in examples] == [1, 1]


@every_family
def test_the_loss_is_gspos_and_clipping_acts_on_the_second_update(
    backbone, folder, tmp_path, monkeypatch
):
    passes, compute = [], GspoTrainer._compute_loss

    def spy(self, model, inputs):
        mask, now = inputs["completion_mask"].bool(), []
        with torch.no_grad():
            for at, tokens in enumerate(inputs["completion_ids"]):
                example = self.examples[inputs["prompt_ids"][at, 0]]
                now.append(self.policy.score(example, [tokens[mask[at]].tolist()])[0][0].numpy())
        kept = {
            name: [
                row[own].numpy()
                for row, own in zip(inputs[f"{name}_per_token_logps"], mask, strict=True)
            ]
            for name in ("old", "ref", "sampling")
        }
        loss = compute(self, model, inputs)
        passes.append(
            kept | {"now": now, "advantages": inputs["advantages"].numpy(), "loss": loss.item()}
        )
        return loss

    monkeypatch.setattr(GspoTrainer, "_compute_loss", spy)
    trainer = make_trainer(backbone, stories(2), *start_of(folder), tmp_path)
    with rewarding_noise():
        trainer.train()

    first, _, second, _ = passes  # two prompts an update
    for name in "old", "ref", "sampling":
        assert np.concatenate(first[name]) == pytest.approx(np.concatenate(first["now"]), abs=1e-4)
    losses = []
    for now, old, ref, advantage in zip(
        *map(second.get, ("now", "old", "ref", "advantages")), strict=True
    ):
        ratio, kl = np.exp(np.mean(now - old)), np.mean(np.exp(ref - now) - (ref - now) - 1)
        assert abs(ratio - 1) > 4e-4
        losses.append(
            0.04 * kl - min(ratio * advantage, np.clip(ratio, 0.9997, 1.0004) * advantage)
        )
    assert 2 * second["loss"] == pytest.approx(np.mean(losses), abs=1e-4)
    before, after, _ = trainer.state.log_history
    assert before["clip_ratio/region_mean"] == 0 < after["clip_ratio/region_mean"]
    assert before["kl"] < 1e-8 < after["kl"]
    assert {"sample", "frac_reward_zero_std", "rewards/format/mean"} <= before.keys()


@every_family
def test_in_bfloat16_the_first_update_is_not_clipped(folder, tmp_path):
    backbone = load_backbone(folder / "model", precision="bfloat16")
    trainer = make_trainer(backbone, stories(2), *start_of(folder, clip=(1e-9, 1e-9)), tmp_path)
    with rewarding_noise():
        trainer.train()
    assert trainer.state.log_history[0]["clip_ratio/region_mean"] == 0


TIMED = {"task": "temporal QA", "answer": "[2, 6]"}
PICTURED = {"task": "visual QA", "answer": "<obj>cup</obj><box>[0,0,0.5,0.5]</box>"}
WHEN, CUP = "<t>2</t>s to <t>6</t>s", PICTURED["answer"]
PAIRS = {  # a row, and two traces that differ in that term alone, the better one first
    "accuracy": (row(), trace(*OUT), trace(*OUT, answer="it sleeps")),
    "answer_tiou": (TIMED, trace(WHEN, answer=WHEN), trace(WHEN, answer="never")),
    "answer_viou": (PICTURED, trace(CUP, answer=CUP), trace(CUP, answer="a cup")),
    "temporal_point": (row(), trace(*OUT), trace(*OUT, "<t>30</t>")),
    "temporal_segment": (TIMED, trace(WHEN), trace(WHEN, "<t>30</t>")),
    "spatial": (PICTURED, trace(CUP, answer=CUP), trace("", answer=CUP)),
    "trajectory": (
        row(),
        trace(*OUT[:2], Tag("dog", replace(STILL, speed="slow"))),
        trace(*OUT[:2], Tag("dog", STILL)),
    ),
    "grounding": (row(), trace(*seen("lamp", 0, 1), Tag("lamp", STILL)), trace(*OUT)),
    "format": (row(), trace(*OUT), trace(*OUT, "<obj>")),
}


@every_family
@pytest.mark.parametrize("without", [None, "grounding"])
def test_every_enabled_term_changes_an_advantage(backbone, folder, tmp_path, monkeypatch, without):
    def sample(self, examples, with_frozen):
        for example in examples:
            group = [Rollout([5, 6], [0, 0], text) for text in PAIRS[example.key][1:]]
            yield group, FROZEN if example in with_frozen else None

    monkeypatch.setattr(Policy, "sample", sample)
    (example,), terms = stories(1), tuple(term for term in TERMS if term != without)
    examples = [replace(example, key=x, record=json.dumps(PAIRS[x][0])) for x in TERMS]
    trainer = make_trainer(backbone, examples, *start_of(folder, group=2, terms=terms), tmp_path)
    trainer.model.train()
    inputs = [{"prompt": str(number)} for number in range(len(TERMS)) for _ in range(2)]
    advantages = trainer._generate_and_score_completions(inputs)["advantages"][::2].tolist()
    assert advantages == pytest.approx([0.707 * (term != without) for term in TERMS], abs=0.01)
    for term, better, worse in zip(TERMS, inputs[::2], inputs[1::2], strict=True):
        differing = {x for x, value in better["scores"].items() if value != worse["scores"][x]}
        assert differing == {term} - {without}


@every_family
def test_a_resumed_run_equals_a_whole_one_and_leaves_a_plain_adapter(
    backbone, folder, tmp_path, capfd
):
    weights = whole_and_resumed(folder, tmp_path)
    assert "continuing from 2/6" in capfd.readouterr().err
    torch.testing.assert_close(weights["resumed"], weights["whole"], atol=1e-6, rtol=0)
    before, after = (load_file(x / WEIGHTS) for x in (folder / "sft", tmp_path / "resumed/adapter"))
    assert all(not before[key].equal(after[key]) for key in before)
    assert len(read_json(tmp_path / "resumed/adapter/losses.json")) == 6
    load_adapter(backbone, tmp_path / "resumed/adapter")


def test_a_run_with_shuffled_rewards_resumes_too(folders, tmp_path):
    weights = whole_and_resumed(folders["smolvlm"], tmp_path, reward=Reward(is_shuffled=True))
    torch.testing.assert_close(weights["resumed"], weights["whole"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("family", ["smolvlm"])
@pytest.mark.parametrize(("scaling", "expected"), [("group", 0.707), ("none", 0.4)])
def test_the_papers_grounding_and_the_scaling_reach_the_advantages(
    backbone, folder, tmp_path, monkeypatch, scaling, expected
):
    group = [Rollout([5, 6], [0, 0], trace(Tag("lamp", motion))) for motion in (EAST, STILL)]
    monkeypatch.setattr(Policy, "sample", lambda *_: [(group, FROZEN)] * 2)
    examples = [replace(x, record=json.dumps(row())) for x in stories(2)]
    start = start_of(folder, group=2, terms=("grounding",), scaling=scaling)
    trainer = make_trainer(backbone, examples, *start, tmp_path, reward=PAPERS_REWARD)
    trainer.model.train()
    scored = trainer._generate_and_score_completions([{"prompt": x} for x in "0011"])
    assert scored["advantages"].tolist() == pytest.approx([expected, -expected] * 2, abs=0.01)


def test_a_whole_decoder_resumes_and_is_held_to_its_own_start(whole, tmp_path):
    weights = whole_and_resumed(whole, tmp_path)
    torch.testing.assert_close(weights["resumed"], weights["whole"], atol=1e-6, rtol=0)
    first, second, *_ = read_json(tmp_path / "resumed/adapter/losses.json")
    assert first["kl"] < 1e-8 < second["kl"]
    load_adapter(backbone := load_backbone(whole / "model"), tmp_path / "resumed/adapter")
    before = load_file(whole / "sft" / WHOLE_WEIGHTS)
    for name, after in weights["whole"].items():
        assert backbone.model.get_parameter(name).allclose(after)
        assert not after.equal(before[name])


def test_numeric_tags_earn_what_their_bins_do_and_only_a_track_is_frozen(
    whole, tmp_path, monkeypatch
):
    numbers = trace(*OUT[:2], '<motion obj="dog" dir="3" speed="0.2" scale="0.01"/>')
    frozen_too = []

    def sample(self, examples, with_frozen):
        frozen_too.extend(example in with_frozen for example in examples)
        return [([Rollout([5, 6], [0, 0], numbers)] * 2, None)] * len(examples)

    monkeypatch.setattr(Policy, "sample", sample)
    rows = row() | {"tags": "numeric"}, row(), TIMED
    examples = [replace(stories(1)[0], record=json.dumps(x)) for x in rows]
    trainer = make_trainer(
        load_backbone(whole / "model"), examples, *start_of(whole, group=2), tmp_path
    )
    numeric, _, discrete, *_ = trainer._roll_out(list("001122"))["scores"]
    assert numeric == score_trace(trace(*OUT), row()) != discrete
    assert frozen_too == [True, True, False]


@pytest.mark.skipif(not find_spec("deepspeed"), reason="DeepSpeed is for Linux")
@pytest.mark.ranks
def test_two_ranks_agree_and_resume_under_deepspeed(folders, whole, tmp_path):
    command = [
        sys.executable,
        "-m",
        gspo_rig.__name__,
        tmp_path,
        *(folders[x] for x in FAMILIES),
        whole,
    ]
    run_two_ranks(command, tmp_path)
    for number in range(len(FAMILIES) + 1):
        first_rank = load_file(tmp_path / f"{number}-whole-0")
        for other in "whole-1", "resumed-0", "resumed-1":
            torch.testing.assert_close(
                load_file(tmp_path / f"{number}-{other}"), first_rank, atol=1e-5, rtol=0
            )
        first, second, *_ = read_json(tmp_path / f"{number}/whole/adapter/losses.json")
        assert first["frac_reward_zero_std"] == 0 < second["clip_ratio/region_mean"]
