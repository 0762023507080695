"""Motion-o's targets: planned at the paper's scale, and built at smoke scale."""

import json
from contextlib import chdir
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image
from support.planning import absences, plan
from support.workflow import ROOT

from motionlens import InputError
from motionlens.api.runner import build
from motionlens.core.example import read_examples
from motionlens.core.pairs import read_pairs, write_pairs
from motionlens.core.records import Record, write_records
from motionlens.motion.traces import in_units
from motionlens.studies.motion_o import tables

pytestmark = pytest.mark.xdist_group("motion_o")  # they share one run

UNITS = (960, 480)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("motion_o")):
        planned = plan()
        for name, report in planned.reports.items():
            if name.startswith("motion_o_") and "stories" not in report.examples:
                build(planned, report)
    return planned, folder


@pytest.fixture
def planned(built, monkeypatch):
    monkeypatch.chdir(built[1])
    return built[0]


def table(planned, name, suffix="csv"):
    report = planned.reports[f"motion_o_{name}"]
    return pd.read_csv(report.folder / f"{report.name}.{suffix}", index_col=0)


def with_an_oracle(planned, name, folder, reply):
    """The report, with other replies in its last row."""
    report = planned.reports[f"motion_o_{name}"]
    records = dict(report.rows[-1].records)
    for column, file in report.examples.items():
        said = (Record.of(x, in_units(reply(x), UNITS)) for x in read_examples(file))
        records[column] = folder / column
        write_records(records[column], [replace(x, box_units=UNITS) for x in said])
    last = report.rows[-1].model_copy(update={"records": records})
    return report.model_copy(update={"rows": (*report.rows[:-1], last)})


def true_reply(example):
    truth = json.loads(example.record or "{}")
    if example.task.startswith("when"):
        return "<think>1, 2, 3</think><answer>From {}s to {}s</answer>".format(*truth["span"])
    if example.task.startswith("where"):
        return ", ".join(f"{second}: <box>{box}</box>" for second, box in truth["boxes"])
    return example.right_reply


@pytest.mark.parametrize("name", ["table1", "table2", "table3", "tableS4", "tableS5", "tokens"])
@pytest.mark.study
def test_every_cell_is_filled_and_says_that_its_data_are_stand_ins(planned, name):
    assert table(planned, name).notna().all(axis=None)
    report = planned.reports[f"motion_o_{name}"]
    assert "stand-ins" in (report.folder / f"{report.name}.md").read_text()


@pytest.mark.study
def test_true_replies_score_in_full_and_the_judge_decides_what(planned, tmp_path):
    report = with_an_oracle(planned, "table1", tmp_path, true_reply)
    graded = planned.reports["motion_o_table1"].rows[-1].records["What"]
    pairs = [x._replace(reply=y) for x, y in zip(read_pairs(graded), "21", strict=True)]
    assert pairs[0].answer.startswith("True answer: left\nAnswer to grade: ")
    report.rows[-1].records["What"] = tmp_path / "grades"
    write_pairs(tmp_path / "grades", pairs)
    made = tables.table1(report)
    assert made.wide.iloc[-1, 1:-1].tolist() == pytest.approx([50, 100, 100, 100, 100, 83.3], abs=1)
    assert made.long.query("column == 'Where 1, unscaled'")["value"].iloc[-1] == 0

    for name, make in ("table2", tables.table2), ("tableS4", tables.table_s4):
        wide = make(with_an_oracle(planned, name, tmp_path, true_reply)).wide.set_index("method")
        assert (wide.iloc[-1] == 100).all()
        assert (wide.iloc[-2] < 100).any()
    assert wide["Direction"].iloc[0] == 50  # east, of the eight tags


@pytest.mark.study
def test_only_dense_tracks_give_gspo_a_trajectory_to_reward(planned):
    counts = table(planned, "data")
    assert counts.loc[["gspo", "gspo, sparse"], "trajectory"].tolist() == [2, 0]
    assert counts.loc["gspo", ["Rows", "answer_viou", "answer_tiou", "format"]].tolist() == [
        9,
        1,
        2,
        9,
    ]
    assert table(planned, "overlap").loc["gspo", ["V-STaR", "TVGBench"]].tolist() == [0, 1]
    assert set(table(planned, "overlap", "long.csv")["video"]) == {"walk_left"}


@pytest.mark.study
def test_no_row_is_scored_on_a_video_of_the_training_mixes(planned):
    long = table(planned, "table2", "long.csv")
    assert set(long.query("column == 'TVGBench'")["scenes"]) == {2}
    note = "TVGBench: every row is scored without 1 of its 3 videos"
    assert note in "".join(tables.table2(planned.reports["motion_o_table2"]).notes)

    as_the_paper = plan(motion_o={"score_trained_videos": True}).reports["motion_o_table2"]
    made = tables.table2(as_the_paper)
    assert as_the_paper.rows == planned.reports["motion_o_table2"].rows
    assert set(made.long.query("column == 'TVGBench'")["scenes"]) == {3}
    assert note not in "".join(made.notes)


@pytest.mark.parametrize("name", ["table1", "table2", "table3"])
@pytest.mark.study
def test_a_benchmark_that_was_all_trained_on_is_empty_and_says_why(planned, name):
    report = planned.reports[f"motion_o_{name}"]
    report = report.model_copy(update={"trained_on": tuple(report.examples.values())})
    made = getattr(tables, name)(report)
    assert made.wide.set_index("method").isna().all(axis=None)
    assert "Too few are left for a score" in "".join(made.notes)


def test_a_table_knows_the_mixes_behind_its_tuned_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan(combined={"data": "stgr", "columns": ["V-STaR"]})
    for name, uses in {
        "motion_o_table1": {"sft", "gspo"},
        "motion_o_table3": {"sft", "gspo"},
        "motion_o_tableS5": set(),
        "combined": {"sft"},
    }.items():
        assert {planned.stages[x.parent].use for x in planned.reports[name].trained_on} == uses
    assert not plan(combined={"columns": ["V-STaR"]}).reports["combined"].trained_on


@pytest.mark.parametrize("name", ["figure4", "figureS8", "figureS9"])
@pytest.mark.study
def test_a_true_trace_is_drawn(planned, tmp_path, name):
    from motionlens.studies.motion_o.qualitative import traces

    traces(with_an_oracle(planned, name, tmp_path, true_reply), tmp_path / "figure")
    with Image.open(tmp_path / "figure.png") as drawn:
        assert (213, 94, 0, 255) in {colour for _, colour in drawn.getcolors(2**24)}


@pytest.mark.study
def test_a_drawn_trace_has_the_notes_of_its_own_row_alone(planned, tmp_path, monkeypatch):
    from motionlens.core.marks import Mark
    from motionlens.studies.motion_o import qualitative

    report, notes = with_an_oracle(planned, "figure4", tmp_path, true_reply), []
    rows = [
        report.rows[-1].model_copy(update={"label": label, "marks": (Mark(),)})
        for label in ("Hidden", "Drawn")
    ]
    monkeypatch.setattr(qualitative, "write", lambda _, lines: notes.extend(lines))
    qualitative.traces(report.model_copy(update={"rows": rows}), tmp_path / "figure")
    assert "not the paper's: Drawn." in " ".join(notes)
    assert "Hidden" not in " ".join(notes)


def test_the_papers_scale_plans_every_published_row_and_marks_eleven(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUDGE_API_KEY", "x")
    planned = plan("paper", datasets=dict.fromkeys(["stgr", "sa_v", "tvgbench"], tmp_path))
    for file in (ROOT / "workflow/published").glob("motion_o_*.csv"):
        rows = planned.reports[file.stem].rows
        assert {row.published_as for row in rows if row.published} == set(
            pd.read_csv(file)["method"]
        )
        tuned = (row for row in rows if row.parent and "GPT" not in row.label)
        assert all("trained on all of STGR" in x for row in tuned for x in row.absent.values())
    kinds = [x.stage_type for x in planned.stages.pending([planned.reports["motion_o_table1"]])]
    assert (kinds.count("training"), kinds.count("gspo"), kinds.count("servedjudge")) == (3, 6, 11)
    frames = {x.use: x.frames for x in planned.stages.values() if x.stage_type == "mix"}
    assert frames == {"sft": 32, "gspo": 32, "test": 64}
    assert "Oryx" not in str(planned.reports["table5"].sources)

    report = planned.reports["motion_o_table1"]
    empty = tuple(row.model_copy(update={"records": {}}) for row in report.rows)
    made = tables.table1(report.model_copy(update={"rows": empty, "trained_on": ()}))
    assert made.wide.set_index("method").isna().all(axis=None)
    marked = set(made.long.query("published_note != ''")["method"])
    assert len(marked) == 12
    # The released model and our training of it stand beside one printed row.
    assert len({row.published_as for row in report.rows if row.label in marked}) == 11


@pytest.mark.parametrize(
    "keys",
    [{}, {"motion_o": {"trained_on_stgr": []}}, {"models": {"open_o3": {"checkpoint": "my/copy"}}}],
    ids=["default", "by its hub id", "by its key"],
)
def test_a_model_that_was_trained_on_all_of_stgr_gets_no_held_out_score(
    tmp_path, monkeypatch, keys
):
    monkeypatch.chdir(tmp_path)
    planned = plan("paper", datasets=dict.fromkeys(["stgr", "sa_v"], tmp_path), **keys)
    for name in "motion_o_tableS4", "motion_o_tokens":
        for row in planned.reports[name].rows:
            has_seen_them = "Open-o3" in row.label or "as released" in row.label
            assert bool(row.records) != has_seen_them
        assert "Open-o3 Video was trained on all of STGR" in "".join(absences(planned, name))
    assert all(x.records for x in planned.reports["motion_o_table1"].rows if "Open-o3" in x.label)


def test_without_stgr_the_tuned_rows_are_empty_and_say_why(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan("laptop")
    assert "hf download marinero4972/Open-o3-Video" in absences(planned, "motion_o_tableS4")[0]
    for name in "tableS4", "tokens", "data", "figureS5", "figure4":
        assert len(build(planned, planned.reports[f"motion_o_{name}"])) == 1
    assert table(planned, "tableS4").isna().all(axis=None)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"tuned": {"gpt4o": {"name": "x"}}}, "motion_o.tuned: 'gpt4o' is unknown"),
        ({"tuned": {"open_o3": {"mix": "gspo"}}}, "accepted: motion_o, open_o3_mcot"),
        ({"baselines": {"tableS5": ["oryx"]}}, "tableS5: 'oryx' is unknown"),
        ({"judge": "sa2va"}, "motion_o.judge"),
        ({"stgr": {"mixes": {"mine": {"mcq": 0}}}}, "needs rows"),
    ],
)
def test_a_row_that_cannot_run_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        plan("paper", motion_o=keys)


def test_the_papers_rows_have_its_grounding_and_ours_is_a_marked_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan(motion_o={"with_our_grounding": True})
    *_, papers, ours = planned.reports["motion_o_table1"].rows

    def grounding_of(row):
        asked = planned.stages[row.records["V-STaR"].parent]
        return planned.stages[asked.adapter.parent].reward.grounding

    assert (grounding_of(papers), grounding_of(ours)) == ("any_change", "right_tag")
    assert not papers.marks
    assert "not the paper's" in ours.marks[0].origin
    assert plan().reports["motion_o_table1"].rows[-1] == papers
