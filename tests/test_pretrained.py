"""The default model, with its real weights."""

from dataclasses import asdict

import pandas as pd
import pytest
from conftest import ROOT, bench_stage
from stock import stock_reply, stock_scores

from motionlens.core.config import load_settings
from motionlens.core.example import by_clip
from motionlens.evaluation.asking import ask
from motionlens.evaluation.scoring import score
from motionlens.models.checkpoints import fetch
from motionlens.models.loading import load_backbone
from motionlens.synth.synbench import synbench

pytestmark = pytest.mark.pretrained

LAPTOP = load_settings(ROOT / "config", {})
MODEL = LAPTOP.models[LAPTOP.model]
EXAMPLES = synbench(bench_stage(scenes=6, clips=LAPTOP.clips, split="validation"))


@pytest.fixture(scope="module")
def folder():
    return fetch(MODEL.checkpoint, MODEL.revision)


def test_at_its_own_resolution_it_scores_and_replies_as_in_stock_transformers(folder):
    backbone, examples = load_backbone(folder), by_clip(EXAMPLES)[0]
    record = ask(backbone, examples, max_new_tokens=4)[1]
    assert record.option_scores == pytest.approx(stock_scores(backbone, examples[1]), abs=1e-2)
    assert record.reply == stock_reply(backbone, examples[1], 4)


def test_as_the_laptop_scale_runs_it_it_names_colours_and_not_directions(folder):
    backbone = load_backbone(folder, MODEL.frame_size, MODEL.precision)
    verdicts = score(pd.DataFrame(map(asdict, ask(backbone, EXAMPLES, max_new_tokens=4))))
    accuracy = verdicts.groupby("task")["reply"].mean()
    assert accuracy["colour_word"] >= 5 / 6
    assert accuracy["direction_mcq4"] < 0.5
    assert not verdicts.query("task == 'direction_mcq4'")["unparsed"].any()
