"""The benchmark's sides agree, and its table is true to its laps. No test depends on a time."""

from dataclasses import replace

import pandas as pd
import pytest
from building import build, find, plan

from motionlens import InputError
from motionlens.speed.cases import CASES
from motionlens.speed.racing import DisagreementError, race


def test_each_fast_path_equals_its_baseline_and_other_work_would_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan()
    build(planned, report := planned.reports["speed"])
    table = pd.read_csv(report.folder / "speed.csv", index_col="case")
    laps = pd.read_csv(report.folder / "speed.long.csv", index_col="case")
    assert set(table.index) | {"decode"} == set(CASES)
    assert list(table["ratio"]) == pytest.approx(laps["baseline_s"] / laps["ours_s"], abs=0.006)
    assert (table[["ours_peak_mb", "baseline_peak_mb"]] > 0).all(axis=None)

    stage = find(planned, "speed", "tiny_smolvlm")
    unequal = CASES["evaluate"]._replace(baseline=with_one_frame_fewer)
    with pytest.raises(DisagreementError, match="unequal: the two sides differ"):
        race("unequal", unequal, stage, stage.model.with_name("checkpoint"))


def with_one_frame_fewer(setup):
    clips = setup.stage.clips.model_copy(update={"shown": 2})
    stage = setup.stage.model_copy(update={"clips": clips})
    return CASES["evaluate"].baseline(replace(setup, stage=stage))


def test_another_family_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan(model="tiny_llava_video")
    with pytest.raises(InputError, match="SmolVLM alone"):
        build(planned, planned.reports["speed"])
