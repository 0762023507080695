"""The manual's map of the papers, and its examples."""

import re
from dataclasses import replace
from shutil import copytree

import pandas as pd
import pytest
import torch
import transformers as hf
import yaml
from support.planning import plan
from support.stock import stock_scores
from support.tuning import scores
from support.workflow import ROOT

from motionlens.api.runner import build
from motionlens.core.files import read_json
from motionlens.models import checkpoints
from motionlens.models.loading import load_backbone
from motionlens.settings.recipe import Auxiliary
from motionlens.training.auxiliary.losses import LOSSES

PAPERS = {  # the tables and the figures of each
    "": ([*range(1, 46)], [*range(1, 21)]),
    "motion_o_": ([1, 2, 3, "S4", "S5", "S6"], [1, 2, 3, 4, "S5", "S8", "S9", "S10"]),
}
EXPERIMENT, LOSS, MODEL, FAMILY = re.findall(
    r"```(?:yaml|python)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S
)


def numbers_in(cell):
    for mark, first, last in re.findall(r"(S?)(\d+)(?: to S?(\d+))?", cell):
        yield from (f"{mark}{x}" for x in range(int(first), int(last or first) + 1))


def test_every_table_and_figure_of_both_papers_is_on_the_map_and_has_a_rule():
    """test_workflow.py shows that each planned report has its rules."""
    sections, reports = (ROOT / "docs/targets.md").read_text().split("\n## ")[1:], plan().reports
    for (prefix, numbers), section in zip(PAPERS.items(), sections, strict=False):
        rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("|")]
        for kind, cells, wanted in zip(
            ("table", "figure"), zip(*rows, strict=True), numbers, strict=True
        ):
            assert sorted(numbers_in(" ; ".join(cells))) == sorted(map(str, wanted))
            assert [x for x in wanted if f"{prefix}{kind}{x}" not in reports] == []


def test_its_experiment_and_its_model_fill_table_1(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copytree(tiny_folder, tmp_path / "my/checkpoint")
    few = {"columns": "P-Syn", "mixes": {"modirect_inst": [{"scenes": 8}]}}
    planned = plan(**yaml.safe_load(EXPERIMENT + MODEL), **few)
    build(planned, report := planned.reports["table1"])
    cell = pd.read_csv(report.folder / "table1.long.csv").dropna(subset="seeds").iloc[-1]
    assert cell[["method", "parent", "seeds"]].tolist() == [
        "My model w/ DeltaDirect, gated",
        "My model w/ DeltaDirect",
        3,
    ]
    assert cell[["spread", "p_value"]].notna().all()


def test_its_loss_acts_on_an_object_at_rest_and_not_on_an_untracked_clip(tune, inst, monkeypatch):
    monkeypatch.setitem(LOSSES, "quiet_when_still", None)
    exec(LOSS, {})
    quiet = Auxiliary().model_copy(update={"target": "quiet_when_still"})

    def motion_loss(name, track):
        examples = [replace(x, track=track(x.track)) for x in inst]
        log = read_json(tune(name, examples=examples, auxiliary=quiet)[1] / "losses.json")
        return log[0]["loss/motion"]

    assert motion_loss("resting", lambda track: track[:1] * len(track)) > 0
    assert motion_loss("untracked", lambda _: None) == 0


def test_its_family_gives_the_stock_logits(folders, bench, tmp_path, monkeypatch):
    monkeypatch.setitem(checkpoints.FAMILIES, "qwen3_vl_moe", None)
    exec(FAMILY, {})
    dense = hf.AutoConfig.from_pretrained(folders["qwen3_vl"] / "model").to_dict()
    for config in dense, dense["text_config"], dense["vision_config"]:
        del config["model_type"]
    dense["text_config"] |= {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 8}
    torch.manual_seed(0)
    hf.AutoModelForImageTextToText.from_config(hf.Qwen3VLMoeConfig(**dense)).save_pretrained(
        tmp_path
    )
    hf.AutoProcessor.from_pretrained(folders["qwen3_vl"] / "model").save_pretrained(tmp_path)
    backbone = load_backbone(tmp_path)
    assert scores(backbone, bench[:1]) == pytest.approx(stock_scores(backbone, bench[0]), abs=1e-3)
