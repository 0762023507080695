"""Synthetic traces, and the table that scores a model on them."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from support.gspo_rig import stories
from support.planning import plan

from motionlens import score_trace
from motionlens.api.runner import build
from motionlens.core.example import read_examples
from motionlens.core.records import Record, read_records, write_records
from motionlens.datasets.clips import load_clip
from motionlens.datasets.stgr.prompts import frozen, traced
from motionlens.models.loading import load_backbone
from motionlens.motion.descriptors import COMPASS, SCALES, SPEEDS, Motion
from motionlens.motion.traces import Tag, Trace, as_fractions, in_units
from motionlens.report.stage import Report, Row
from motionlens.settings.clips import Geometry
from motionlens.studies.motion_o.scores import gain_over, tabulate
from motionlens.synth.sprites import COLOURS
from motionlens.synth.story import Story
from motionlens.tasks.controls import FROZEN


def tags_of(example):
    return [step for step in Trace.parse(example.answer).steps if isinstance(step, Tag)]


def test_every_true_trace_is_perfect_and_every_kind_of_motion_is_common():
    examples = stories(150, objects=3, clips=Geometry(shown=4))
    for example in examples:
        terms = score_trace(example.answer, json.loads(example.record))
        assert terms == pytest.approx(dict.fromkeys(terms, 1), abs=0.02)
        assert len(terms) == 5
    words = Counter(
        x for y in examples for tag in tags_of(y) for x in list(vars(tag.motion).values())[:3]
    )
    assert words.keys() == {*COMPASS, "STAT", *SPEEDS, *SCALES}
    assert min(words.values()) >= 10
    assert {len(tags_of(example)) for example in examples} == {1, 2}
    assert {len(Story.from_json(x.source.locator).actors) for x in examples} == {1, 2, 3}
    assert not {x.source for x in examples} & {
        x.source for x in stories(20, "test", 3, clips=Geometry(shown=4))
    }


def test_sft_sees_each_story_both_ways_on_the_same_frames():
    examples = stories(41, "sft", clips=Geometry(size=64, shown=4))[1:]
    for there, back in zip(examples[::2], examples[1::2], strict=True):
        assert (load_clip(there.source).frames == load_clip(back.source).frames[::-1]).all()
        first, last = tags_of(there)[0].motion.direction, tags_of(back)[-1].motion.direction
        opposite = dict(zip(COMPASS, COMPASS[4:] + COMPASS[:4], strict=True))
        assert last == opposite.get(first, "STAT")


def test_each_box_is_where_its_object_is_drawn():
    for example in stories(8, clips=Geometry(size=192, shown=3)):
        frames, row = load_clip(example.source).frames, json.loads(example.record)
        for frame, objects in zip(frames, row["key_items"].values(), strict=True):
            for name, (box,) in objects.items():
                rows, columns = (frame == COLOURS[name.split()[0]]).all(axis=2).nonzero()
                drawn = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / 192
                assert drawn == pytest.approx(box, abs=0.04)


def test_freezing_holds_the_annotated_span_and_no_more():
    (example,) = stories(1, clips=Geometry(size=64))
    times, keyframes = load_clip(example.source).times, [{"time": 1.1}, {"time": 2.5}]
    still = frozen(replace(example, record=json.dumps({"key_frames": keyframes})), times)
    assert still.source.order == (0, 1, 2, 2, 2, 2, 6, 7)
    assert (still.text, load_clip(still.source).times) == (example.text, times)


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl", "qwen3_vl"])
def test_a_model_reads_and_writes_boxes_in_its_own_units(folders, family):
    backbone, (example,) = load_backbone(folders[family] / "model"), stories(1)
    fused = backbone.fuse(load_clip(example.source).frames)
    layout = backbone.project(backbone.encode(fused)).shape[1:-1]
    units = {"smolvlm": (100, 100), "qwen3_vl": (1000, 1000)}.get(family, fused.shape[-2:-4:-1])
    told = traced(json.loads(example.record), example.source, "discrete")
    prompt = backbone.tokenizer.decode(backbone.prompt(told, (0, 2, 3.5), layout).tokens)
    assert "the whole frame is <box>[0,0,{},{}]</box>".format(*units) in prompt
    there_and_back = as_fractions(in_units(example.answer, units), units)
    assert score_trace(there_and_back, json.loads(example.record))["spatial"] > 0.85


@pytest.mark.study
def test_the_table_and_figures_build_and_an_oracle_scores_in_full(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan(motion_o={"stories": {"test": 12, "turning": 0}})
    build(planned, report := planned.reports["motion_o_synthetic"])
    oracle, lazy = (report.rows[at].records["stories"] for at in (-1, 1))
    assert tuple(read_records(oracle)["box_units"][0]) == (100, 100)
    examples = read_examples(report.examples["stories"])

    def reply(example, is_honest):
        (tag,) = tags_of(example)
        at_rest = example.task == FROZEN or not is_honest
        said = tag._replace(motion=Motion("STAT", "stationary", "stable")) if at_rest else tag
        text = in_units(example.answer.replace(str(tag), str(said)), (1000, 500))
        return replace(Record.of(example, text), box_units=(1000, 500))

    for file, is_honest in (oracle, True), (lazy, False):
        write_records(file, [reply(example, is_honest) for example in examples])
    for name in "synthetic", "claims", "rewards", "trace":
        build(planned, planned.reports[f"motion_o_{name}"])
    constant, for_movers, untuned, sft, *_, full = (
        row for _, row in pd.read_csv(report.folder / f"{report.name}.csv", index_col=0).iterrows()
    )
    assert full.drop(full.filter(regex="Grounding|Reward").index).min() > 98
    assert untuned.max() == 0
    truths = Counter(tags_of(x)[0].motion.direction for x in examples[::2])
    assert sft["Direction"] == pytest.approx(100 * truths["STAT"] / 12, abs=0.1)
    assert sft[["Direction, moving", "Direction, still"]].tolist() == [0, 100]
    assert constant["Direction"] == pytest.approx(100 * max(truths.values()) / 12, abs=0.1)
    speeds = Counter(tags_of(x)[0].motion.speed for x in examples[::2])
    known = speeds.pop("stationary") + max(speeds.values())
    assert for_movers["Speed"] == pytest.approx(100 * known / 12, abs=0.1)
    assert sft["Grounding (ours)"] < 40 < 80 <= full["Grounding (ours)"]
    assert sft["Grounding"] == 0 < full["Grounding"] < full["Grounding (ours)"]
    long = pd.read_csv(report.folder / f"{report.name}.long.csv").set_index(["method", "column"])
    assert long.loc[(full.name, "Direction"), "gain"] == pytest.approx(
        100 - sft["Direction"], abs=0.1
    )
    claims = pd.read_csv(planned.reports["motion_o_claims"].folder / "motion_o_claims.csv")
    assert claims["published"][:3].tolist() == [21.6, 15.1, 6.5]
    assert claims["published"][3:].isna().all()
    gains = long.loc[full.name, "gain"]
    assert claims["ours"][[0, 3]].tolist() == pytest.approx(list(gains[["Avg", "Reward"]]), abs=0.1)
    # The other runs write no trace. On 12 clips, the lazy SFT is not clearly better than that.
    assert claims["ours"][1] == pytest.approx(-long.loc[(sft.name, "Avg"), "value"], abs=0.1)
    assert claims["verdict"].tolist() == ["holds", "undecided", "holds", "holds", "holds", "fails"]
    with Image.open(planned.reports["motion_o_trace"].folder / "motion_o_trace.png") as drawn:
        assert (213, 94, 0, 255) in {colour for _, colour in drawn.getcolors(2**24)}


def test_each_run_of_gspo_has_its_reward_and_each_seed_its_own_clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan(motion_o={"stories": {"seeds": [0, 1]}})
    _, sft, *rows = planned.reports["motion_o_synthetic"].rows
    rewards = {}
    for row in rows:
        asked = (planned.stages[x["stories"].parent] for x in (row.records, *row.reruns))
        first, second = (planned.stages[x.adapter.parent] for x in asked)
        assert (first.seed, second.seed) == row.seeds == (0, 1)
        assert first.adapter == second.adapter == sft.adapter
        assert first.examples != second.examples
        grounding = first.reward.grounding if "grounding" in first.recipe.terms else None
        rewards[row.label.partition("+ ")[2]] = grounding, first.reward.is_shuffled, len(row.marks)
    assert rewards == {
        "GSPO": ("any_change", False, 0),
        "GSPO, no grounding": (None, False, 0),
        "GSPO, right tags only": ("right_tag", False, 1),
        "GSPO, shuffled rewards": ("any_change", True, 1),
    }


def test_a_gain_that_one_seed_of_three_makes_is_not_clear_of_zero():
    scenes = pd.Index([f"scene {number}" for number in range(40)])

    def scores(value):
        return {"Reward": pd.Series(value + np.linspace(0, 0.1, 40), scenes)}

    def cell(*runs):
        runs = list(map(scores, runs))
        rows = Row(label="SFT", parent=None, records={}), Row(label="RL", parent="SFT", records={})
        report = Report(name="motion_o_synthetic", scale="smoke", rows=rows)
        measured = {"SFT": scores(0.5)}
        return tabulate(report, "", measured, ["Reward"], by_seed={"RL": runs}).long.iloc[-1]

    lucky, steady = cell(0.5, 0.5, 0.8), cell(0.59, 0.6, 0.61)
    assert (lucky["gain"], steady["gain"]) == pytest.approx((10, 10))
    assert lucky["gain_low"] < 0 < steady["gain_low"]
    assert steady["gain_low"] == pytest.approx(10 - 4.3027 / 3**0.5, abs=0.01)  # Student's, by hand
    assert (steady["seeds"], steady["spread"]) == pytest.approx((3, 1))


def test_partial_credit_has_the_interval_of_a_mean_and_not_that_of_an_accuracy():
    scenes = pd.Index([f"scene {number}" for number in range(40)])
    scores = {
        "Box IoU": pd.Series(np.linspace(0.6, 0.8, 40), scenes),
        "Time": pd.Series([0.5] + [1.0] * 39, scenes),
        "Direction": pd.Series(1.0, scenes),
    }
    report = Report(name="motion_o_synthetic", scale="smoke")
    bounds = tabulate(report, "", {"SFT": scores}, list(scores)).long.set_index("column")
    students = stats.ttest_1samp(100 * scores["Box IoU"], 0).confidence_interval()
    assert tuple(bounds.loc["Box IoU", ["low", "high"]]) == pytest.approx(students, abs=1e-3)
    assert bounds.loc["Time", "high"] == 100
    assert bounds.loc["Direction", "low"] == pytest.approx(100 * 0.025 ** (1 / 40), abs=1e-3)


def test_two_runs_are_compared_seed_by_seed():
    scenes = pd.Index([f"scene {number}" for number in range(40)])

    def runs(*values):
        return [pd.Series(x + np.linspace(0, 0.1, 40), scenes) for x in values]

    ahead = runs(0.3, 0.5, 0.8)
    steady, erratic = (gain_over(ahead, runs(*x))[0] for x in ([0.2, 0.4, 0.7], [0.7, 0.4, 0.2]))
    assert (steady.value, erratic.value) == pytest.approx((0.1, 0.1))
    assert erratic.low < 0 < steady.low
    assert gain_over(ahead, runs(0.4))[0] == pytest.approx(gain_over(ahead, runs(0.4, 0.4, 0.4))[0])
