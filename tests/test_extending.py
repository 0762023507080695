"""The examples of docs/extending.md, applied to a copy of the project as the page says."""

import json
import os
import re
import subprocess
import sys
from shutil import copy, copytree

import pandas as pd
import pytest
import torch
import transformers as hf
import yaml
from support.planning import plan
from support.workflow import ROOT

from motionlens.api.runner import build
from motionlens.datasets.stand_ins.parts import WAYS, walk
from motionlens.video.encode import write_video

pytestmark = pytest.mark.xdist_group("extending")  # they share one copy

_, *SECTIONS = (ROOT / "docs/extending.md").read_text().split("\n## ")
EXAMPLES = {  # by heading: the language, the file and the code of each
    section.partition("\n")[0]: re.findall(r"```(\w+)\n# (\S+)\n(.*?)```", section, re.S)
    for section in SECTIONS
}

LOSS = """
import sys
from dataclasses import replace
from pathlib import Path
from support.small import SMALL
from motionlens.core.example import by_scene
from motionlens.models.loading import load_backbone
from motionlens.settings.mix import MixStage
from motionlens.settings.recipe import Recipe
from motionlens.synth.inst import modirect_inst
from motionlens.training.objective import Objective

examples = modirect_inst([MixStage(scenes=2)], SMALL, seed=0)
recipe = Recipe(motion_loss_weight=1, auxiliary={"target": "quiet_when_still"})
objective = Objective(load_backbone(Path(sys.argv[1])), recipe, None, examples[:1])
for track in examples[0].track[:1] * 3, None:
    print(objective(by_scene(replace(x, track=track) for x in examples))["motion"].item())
"""

FAMILY = """
import json, sys
from pathlib import Path
from support.small import small_bench
from support.stock import stock_scores
from motionlens.evaluation.asking import ask
from motionlens.models.loading import load_backbone

backbone, example = load_backbone(Path(sys.argv[1])), small_bench()[0]
print(json.dumps([ask(backbone, [example], 1)[0].option_scores, stock_scores(backbone, example)]))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    for name in "src", "workflow", "config", "containers", "envs", "profiles":
        copytree(ROOT / name, folder / name)
    copy(ROOT / "Snakefile", folder)
    for language, name, code in (example for section in EXAMPLES.values() for example in section):
        before = (folder / name).read_text() if (folder / name).exists() else ""
        if language == "diff":
            old, new = (line[1:] for line in code.splitlines())
            assert before.count(old) == 1
            (folder / name).write_text(before.replace(old, new))
        else:
            (folder / name).write_text(f"{before}\n\n{code}")
    return folder


def run_python(project, *arguments):
    environment = os.environ | {"PYTHONPATH": f"{project}/src:{ROOT}/tests"}
    command = [sys.executable, *arguments]
    run = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.mark.parametrize(
    ("heading", "most"), {"A table": 2, "A benchmark": 3, "A stage": 3, "A model": 3}.items()
)
def test_an_addition_touches_few_files(heading, most):
    assert 2 <= len({name for _, name, _ in EXAMPLES[heading]}) <= most


@pytest.mark.workflow
def test_its_table_benchmark_and_stage_go_through_the_workflow(project):
    for way in WAYS:
        write_video(project / f"balls/{way}.mp4", walk(way), fps=8)
    (project / "balls/rolling.json").write_text(json.dumps({f"{x}.mp4": x for x in WAYS}))
    targets = [f"results/{name}.csv" for name in ("photos", "rolling", "capitals")]
    config = ["scale=smoke", "cache_features=false", "datasets={rolling: balls}"]
    run_python(project, "-m", "motionlens", "run", *targets, "--config", *config)

    photos, rolling, capitals = (pd.read_csv(project / x, index_col="method") for x in targets)
    assert photos.loc["Random Chance"].to_dict() == {"P-Real": 25, "C-Real": 25}
    assert rolling.loc["Random Chance"].to_dict() == {"Rolling": 50}
    assert capitals.loc["Tiny-SmolVLM"].notna().to_dict() == {"P-Real": True, "Capitals": True}
    (examples,) = project.glob("results/stages/capitals/*/examples.parquet")
    assert pd.read_parquet(examples)["wording"].str.isupper().all()


@pytest.mark.process
def test_its_kind_is_one_file_and_a_column(project):
    assert len(EXAMPLES["A kind of motion"]) == 1
    arguments = ["tiny_smolvlm", "--kinds=bounce", "--config=scale=smoke", "--json"]
    bounce, control = json.loads(run_python(project, "-m", "motionlens", "evaluate", *arguments))[
        "cells"
    ]
    assert (bounce["column"], bounce["chance"], control["by_option_scores"]) == ("Bounce", 50, 50)


@pytest.mark.study
def test_its_experiment_and_its_model_fill_table_1(project, tiny_folder, monkeypatch):
    monkeypatch.chdir(project)
    copytree(tiny_folder, project / "my/checkpoint")
    few = {"columns": "P-Syn", "mixes": {"modirect_inst": [{"scenes": 8}]}}
    planned = plan(**yaml.safe_load((project / "mine.yaml").read_text()), **few)
    build(planned, report := planned.reports["table1"])
    cell = pd.read_csv(report.folder / "table1.long.csv").dropna(subset="seeds").iloc[-1]
    expected = ["My model w/ DeltaDirect, gated", "My model w/ DeltaDirect", 3]
    assert cell[["method", "parent", "seeds"]].tolist() == expected
    assert cell[["spread", "p_value"]].notna().all()


def test_its_trial_learns_the_direction_from_the_frames_at_smoke_scale(project, monkeypatch):
    monkeypatch.chdir(project)
    trial = yaml.safe_load((project / "trial.yaml").read_text())
    planned = plan(**trial, rows="trial", columns="P-Syn")
    build(planned, report := planned.reports["table1"])
    table = pd.read_csv(report.folder / "table1.csv", index_col="method")
    assert table.loc["Tiny-SmolVLM w/ Dual-stream fusion", "P-Syn"] >= 60


@pytest.mark.process
def test_its_loss_acts_on_an_object_at_rest_and_not_on_an_untracked_clip(project, tiny_folder):
    resting, untracked = map(float, run_python(project, "-c", LOSS, tiny_folder).split())
    assert resting > 0
    assert untracked == 0


@pytest.mark.process
def test_its_family_gives_the_stock_logits(project, folders, tmp_path):
    dense = hf.AutoConfig.from_pretrained(folders["qwen3_vl"] / "model").to_dict()
    for config in dense, dense["text_config"], dense["vision_config"]:
        del config["model_type"]
    dense["text_config"] |= {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 8}
    torch.manual_seed(0)
    model = hf.AutoModelForImageTextToText.from_config(hf.Qwen3VLMoeConfig(**dense))
    model.save_pretrained(tmp_path)
    hf.AutoProcessor.from_pretrained(folders["qwen3_vl"] / "model").save_pretrained(tmp_path)
    ours, stock = json.loads(run_python(project, "-c", FAMILY, tmp_path))
    assert ours == pytest.approx(stock, abs=1e-3)
