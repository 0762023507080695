"""The benchmark's sides agree, and its table is true to its laps. No test depends on a time."""

from dataclasses import replace

import pandas as pd
import pytest
import torch
from building import build, find, plan
from transformers import AutoModelForImageTextToText

from motionlens import InputError
from motionlens.core.files import read_json, write_json
from motionlens.speed import architectures, cases, rates
from motionlens.speed.cases import CASES
from motionlens.speed.racing import DisagreementError, Setup, race


def test_each_fast_path_equals_its_baseline_and_other_work_would_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan()
    build(planned, report := planned.reports["speed"])
    table = pd.read_csv(report.folder / "speed.csv", index_col="case")
    laps = pd.read_csv(report.folder / "speed.long.csv", index_col="case")
    assert set(table.index) | {"decode"} == set(CASES)
    assert list(table["ratio"]) == pytest.approx(laps["baseline_s"] / laps["ours_s"], abs=0.006)
    assert (table[["ours_peak_mb", "baseline_peak_mb"]] > 0).all(axis=None)
    assert "Evaluating 20 clips" in (report.folder / "speed.md").read_text()

    stage = find(planned, "speed", "tiny_smolvlm")
    unequal = CASES["evaluate"]._replace(baseline=with_one_frame_fewer)
    with pytest.raises(DisagreementError, match="unequal: the two sides differ"):
        list(race({"unequal": unequal}, stage, stage.model.with_name("checkpoint")))

    write_json(stage.output, read_json(stage.output) | {"format": "speed/2"})
    with pytest.raises(InputError, match=r"laps\.json: its format is speed/2"):
        build(planned, report)


def with_one_frame_fewer(setup):
    clips = setup.stage.clips.model_copy(update={"shown": 2})
    stage = setup.stage.model_copy(update={"clips": clips})
    return CASES["evaluate"].baseline(replace(setup, stage=stage))


def test_on_random_weights_in_bfloat16_the_sides_agree_and_no_model_is_kept(tmp_path, monkeypatch):
    """In this process, with the 2.2B model's patches and shuffle on thin layers."""
    monkeypatch.chdir(tmp_path)
    thin = architectures._Sizes({"image_size": 90, "patch_size": 14}, {}, shuffle=3)
    monkeypatch.setitem(architectures._SIZES, "2.2B", thin)
    monkeypatch.setattr(architectures, "_VOCABULARY", 1000)
    monkeypatch.setitem(rates._SIDES, "cpu", 64)  # bfloat16 may be emulated
    folders = (tmp_path / str(number) for number in range(100))

    def here(measure, stage, checkpoint, *more):
        (folder := next(folders)).mkdir()
        return measure(Setup(stage, checkpoint, folder), *more)

    monkeypatch.setattr("motionlens.speed.racing.alone", here)
    monkeypatch.setattr(cases, "alone", here)
    monkeypatch.setattr(cases, "CASES", {x: CASES[x] for x in ("evaluate", "finetune", "gspo")})
    planned = plan(speed={"random": "2.2B", "precision": "bfloat16"})
    ran = build(planned, report := planned.reports["speed"])
    assert [stage.kind for stage in ran] == ["speed", "report"]
    assert not list(tmp_path.glob("results/**/*.safetensors"))
    assert "in bfloat16" in (report.folder / "speed.md").read_text()
    assert (pd.read_csv(report.folder / "speed.long.csv")["difference"] > 1e-4).any()


@pytest.mark.parametrize(("size", "published"), [("256M", 256_484_928), ("2.2B", 2_246_784_880)])
def test_a_random_model_has_as_many_weights_as_the_real_one(size, published):
    with torch.device("meta"):
        model = AutoModelForImageTextToText.from_config(architectures.architecture(size)[1])
    assert model.num_parameters() == published


def test_another_family_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan(model="tiny_llava_video")
    with pytest.raises(InputError, match="SmolVLM alone"):
        build(planned, planned.reports["speed"])
