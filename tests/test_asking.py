from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import assert_same
from stock import stock_reply, stock_scores

from motionlens import InputError
from motionlens.core.example import by_clip
from motionlens.core.files import digest
from motionlens.core.stages import Evaluate
from motionlens.datasets.clips import load_clip
from motionlens.evaluation import asking
from motionlens.evaluation.asking import ask, evaluate
from motionlens.models.loading import load_backbone


def test_packed_questions_score_and_reply_as_separate_ones_do_in_stock_transformers(
    backbone, bench
):
    examples = [example for clip in by_clip(bench)[:2] for example in clip]
    records = ask(backbone, examples, max_new_tokens=5)
    assert len({record.reply for record in records}) > 1
    for example, record in zip(examples, records, strict=True):
        assert record.option_scores == pytest.approx(stock_scores(backbone, example), abs=1e-3)
        assert record.reply == stock_reply(backbone, example, 5)


def test_a_reply_that_ends_early_does_not_disturb_the_others(backbone, bench, monkeypatch):
    examples = by_clip(bench)[0]
    second_token = backbone.tokenize(ask(backbone, examples[:1], 2)[0].reply)[-1]
    monkeypatch.setattr(type(backbone), "end_of_turn", second_token)
    records = ask(backbone, examples, 6)
    assert [record.reply for record in records] == [stock_reply(backbone, x, 6) for x in examples]
    assert len({len(backbone.tokenize(record.reply)) for record in records}) > 1


def test_batched_equals_single_for_clips_of_unequal_length(backbone, bench, inst):
    examples = [*bench, *inst]
    alone = [record for example in examples for record in ask(backbone, [example], 4)]
    assert_same(ask(backbone, examples, 4), alone)


def test_reversing_the_frames_changes_the_scores_and_not_the_prompt(backbone, bench):
    forward, backward = ask(backbone, [clip[0] for clip in by_clip(bench)[:2]], 1)
    assert forward.prompt_hash == backward.prompt_hash
    assert forward.frame_times == backward.frame_times == (0, 2, 3.5)
    assert forward.option_scores != pytest.approx(backward.option_scores, abs=1e-3)


def test_an_interrupted_evaluation_continues_and_equals_a_whole_one(
    backbone, bench, tmp_path, monkeypatch
):
    paths = {"model": "", "examples": "", "features": None, "adapter": None, "frame_size": None}
    stage = Evaluate(name="test", precision="float32", max_new_tokens=2, batch_size=1, **paths)
    evaluate(backbone, bench, stage, tmp_path / "whole")
    calls = []

    def failing_on_the_third(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return ask(*arguments)

    monkeypatch.setattr(asking, "ask", failing_on_the_third)
    with pytest.raises(KeyboardInterrupt):
        evaluate(backbone, bench, stage, tmp_path / "resumed")
    evaluate(backbone, bench, stage, tmp_path / "resumed")
    assert len(calls) == 4 + 1
    assert digest(tmp_path / "resumed") == digest(tmp_path / "whole")


def test_a_widened_encoder_sees_fewer_patches_and_gives_as_many_tokens(
    backbone, tiny_folder, bench
):
    frames = load_clip(bench[0].source).frames
    widened = load_backbone(tiny_folder, frame_size=32)
    features = widened.encode(frames)
    assert (features.shape[1], backbone.encode(frames).shape[1]) == (16, 64)
    # The tiny connector joins 2 x 2 patches, so each token is one feature four times over.
    weight = widened.projector.modality_projection.proj.weight
    torch.testing.assert_close(widened.project(features), features.repeat(1, 1, 4) @ weight.T)


def test_a_frame_size_that_cannot_be_widened_is_refused(tiny_folder):
    with pytest.raises(InputError, match=r"frame_size: 48 .* accepted: 8, 16, 32, 64"):
        load_backbone(tiny_folder, frame_size=48)


def test_bfloat16_stays_close_to_float32(backbone, tiny_folder, bench):
    exact, rounded = (
        np.concatenate([record.option_scores for record in ask(model, bench, 1)])
        for model in (backbone, load_backbone(tiny_folder, precision="bfloat16"))
    )
    assert 0 < np.abs(rounded - exact).mean() < 0.05 * exact.std()


def test_a_question_cannot_smuggle_in_a_reserved_token(backbone, bench):
    with pytest.raises(InputError, match="<image>"):
        ask(backbone, [replace(bench[0], question="What is <image>?")], 1)


def test_an_overlong_prompt_is_refused_and_not_cut(backbone, bench):
    with pytest.raises(InputError, match="tokens, and the model takes"):
        ask(backbone, [replace(bench[0], question="why " * 2000)], 1)
