"""When a stored stage keeps its name, and when it loses it."""

import pytest
from support.planning import find, plan

from motionlens.core.files import write_json, write_text


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def finish(stage, product=None):
    write_text(stage.folder / "settings.json", stage.to_json())
    write_json(stage.output, product or {})
    write_json(stage.provenance, {})


def batched(clips, scenes, **training):
    recipe = {"micro_batch_size": scenes, **training}
    experiments = {"modirect_inst": {"training": recipe}}
    planned = plan(evaluation={"batch_size": clips}, experiments=experiments)
    return find(planned, "training", "deltadirect"), find(
        planned, "records", "deltadirect-on-P-Syn"
    )


def test_a_batch_size_renames_no_finished_stage():
    for stage in (stages := batched(4, 4)):
        finish(stage)
    assert batched(1, 2) == stages
    assert batched(1, 2, learning_rate=0.5)[0].folder != stages[0].folder


def test_a_micro_batch_that_changes_the_loss_does():
    finish(stage := batched(4, 4, objective="authors")[0])
    assert batched(4, 2, objective="authors")[0].folder != stage.folder


@pytest.mark.parametrize(("family", "is_kept"), [("qwen2_5_vl", False), ("smolvlm", True)])
def test_only_qwens_results_of_the_first_release_are_made_again(family, is_kept):
    def records():
        return find(plan(), "records", "untuned-on-P-Syn")

    before, model = records(), find(plan(), "model", "tiny_smolvlm")
    write_json(model.folder / "checkpoint/config.json", {"model_type": family})
    finish(model, {"weights": {}})
    assert (records() == before) == is_kept
    finish(model, {"weights": {}, "family": family})
    assert records() == before
