"""The table that crosses the motion loss, flow injection and motion tags."""

from contextlib import chdir

import pandas as pd
import pytest
from support.planning import plan

from motionlens.api.runner import build
from motionlens.core.example import read_examples
from motionlens.core.flow import FLOW_MARK
from motionlens.core.records import Record, write_records
from motionlens.motion.traces import Trace
from motionlens.studies.combined.tables import combined


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path):
    with chdir(tmp_path):
        yield


@pytest.mark.parametrize("data", ["stories", "stgr"])
@pytest.mark.study
def test_the_combined_table_crosses_the_tags_and_the_loss_on_the_same_clips(data):
    columns = ["C-Syn", "KTH", "V-STaR", "motion_o-MotionBench"] if data == "stgr" else ["C-Syn"]
    planned = plan(combined={"data": data, "columns": columns})
    build(planned, report := planned.reports["combined"])
    table = pd.read_csv(report.folder / "combined.csv", index_col=0)
    assert list(table.index[1:]) == [
        "Neither",
        "DeltaDirect",
        "Motion tags",
        "Both",
        "Flow injection",
        "Flow injection and tags",
    ]
    tags = table.filter(like="Tag ")
    assert tags.notna().sum(axis=1).tolist() == [3, 0, 0, 3, 3, 0, 3]
    assert table.drop(columns=tags.columns)[1:].notna().all(axis=None)
    rows = planned.reports["combined"].rows
    runs = [planned.stages[planned.stages[x.records["C-Syn"].parent].adapter.parent] for x in rows]
    examples = [read_examples(run.examples) for run in runs]
    assert [run.recipe.motion_loss_weight for run in runs] == [0, 1, 0, 1, 0, 0]
    assert (
        [run.recipe.flow for run in runs]
        == [FLOW_MARK in row.marks for row in rows]
        == [0, 0, 0, 0, 1, 1]
    )
    assert [run.recipe.auxiliary.pooling for run in runs[1:4:2]] == ["box", "box"]
    assert [row.parent for row in rows] == [
        None,
        "Neither",
        "Neither",
        "Motion tags",
        "Neither",
        "Motion tags",
    ]
    lossy = plan(
        combined={"data": data, "columns": columns}, motion_o={"sft": {"motion_loss_weight": 0.5}}
    )
    assert lossy.reports["combined"].rows == rows
    assert list(planned.reports["combined"].noted.values()) == [runs[2].examples]
    assert [any("<motion" in x.answer for x in own) for own in examples] == [0, 0, 1, 1, 0, 1]
    assert len({tuple(x.source for x in own) for own in examples}) == 1
    assert pd.read_json(runs[3].output / "losses.json")["loss/motion"].max() > 0
    assert runs[2].name in ("motion_o_sft", "tiny_smolvlm-sft")  # Motion-o's own run


@pytest.mark.parametrize("data", ["stories", "stgr"])
def test_a_key_that_changes_nothing_does_not_train_motion_o_twice(data):
    planned = plan(combined={"data": data}, motion_o={"sft": {"auxiliary": {"head": "mlp"}}})
    names = [stage.name for stage in planned.stages.values() if stage.stage_type == "training"]
    assert names.count("motion_o_sft") == names.count("tiny_smolvlm-sft") == 1


def test_on_as_many_stories_the_row_with_flow_and_tags_is_motion_os_own_run():
    planned = plan("laptop", combined={"stories": None})
    *others, both = planned.reports["combined"].rows
    assert both.adapter == planned.reports["motion_o_synthetic"].rows[1].adapter
    recipes = [planned.stages[row.adapter.parent].recipe for row in (*others, both)]
    assert [x.flow for x in recipes] == [x.flow_details for x in recipes] == [0, 0, 0, 0, 1, 1]
    assert {x.branch for x in recipes} == {"boxes"}
    for recipe in recipes:
        assert type(recipe).model_validate(recipe.model_dump()) == recipe


def test_the_combined_table_can_be_tuned_on_more_stories_than_motion_os_sft():
    def counts(planned, report):
        runs = [planned.stages[x.adapter.parent] for x in planned.reports[report].rows if x.adapter]
        return {planned.stages[x.examples.parent].count for x in runs if x.stage_type != "gspo"}

    default, longer = plan(), plan(combined={"stories": 20})
    assert counts(default, "combined") == counts(default, "motion_o_synthetic") == {8}
    assert (counts(longer, "combined"), counts(longer, "motion_o_synthetic")) == ({20}, {8})
    assert plan(combined={"stories": 8}).reports["combined"] == default.reports["combined"]


def test_a_constant_reply_equals_the_combined_tables_constant_guess(tmp_path):
    planned = plan(motion_o={"stories": {"test": 24}})
    report = planned.reports["combined"]
    build(planned, planned.stages[report.examples["stories"].parent])
    examples = read_examples(report.examples["stories"])
    answers = pd.Series([Trace.parse(x.answer).answer for x in examples])
    replies = {
        "Neither": lambda x: "<think></think><answer>It moves.</answer>",
        "DeltaDirect": lambda x: f"<think></think><answer>{answers.mode()[0]}</answer>",
        "Motion tags": lambda x: x.answer,
    }
    rows = []
    for row, reply in zip(report.rows, replies.values(), strict=False):
        write_records(file := tmp_path / row.label, (Record.of(x, reply(x)) for x in examples))
        rows.append(row.model_copy(update={"records": {"stories": file}, "adapter": None}))
    table = combined(report.model_copy(update={"rows": rows})).wide.set_index("method")
    share = 100 * answers.value_counts(normalize=True).max()
    assert table["Exact answer"].tolist() == pytest.approx([share, 0, share, 100])
    assert table.loc["Neither", "Answer"] > 0  # ROUGE pays for saying nothing
    assert table["Box IoU"][1:].tolist() == pytest.approx([0, 0, 100], abs=2)  # boxes are rounded
    assert table.loc["Motion tags", "Tag direction"] == 100 > table["Tag direction"].iloc[0] > 0
