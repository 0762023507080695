import json
import os

import numpy as np
import pandas as pd
import pytest
from support.planning import plan
from support.small import small_bench

from motionlens import InputError, read_clip
from motionlens.api.runner import build
from motionlens.core.records import Record
from motionlens.datasets.clips import load_clip
from motionlens.evaluation.exchange import export_task, import_replies, question_id

LMMS_PYTHON = os.environ.get("MOTIONLENS_LMMS_PYTHON")


@pytest.fixture
def replies(bench, tmp_path):
    def write(examples=bench, more=""):
        lines = [f'{question_id(x).upper()};"{x.right_reply}; I think"\r\n' for x in examples]
        (file := tmp_path / "P-Syn.csv").write_text(
            "\ufeffMy run\r\nID;Reply\r\n" + "".join(lines) + more
        )
        return file

    return write


def test_a_task_holds_our_frames_and_prompts_and_no_answer(bench, tmp_path):
    export_task(bench, "P-Syn", 4, tmp_path)
    questions = list(map(json.loads, (tmp_path / "questions.jsonl").read_text().splitlines()))
    assert [question["prompt"] for question in questions] == [example.text for example in bench]
    assert "reversed" not in str(questions)
    for question, example in list(zip(questions, bench, strict=True))[::5]:
        ours, theirs = load_clip(example.source), read_clip(tmp_path / question["video"], 3)
        errors = [
            np.abs(theirs.frames.astype(int) - x).mean() for x in (ours.frames, ours.frames[::-1])
        ]
        assert errors[0] < min(8, errors[1])


def test_replies_come_back_in_the_questions_order(bench, replies):
    records = import_replies(bench, replies(bench[::-1]), partial=False)
    assert [x.reply for x in records] == [f"{x.right_reply}; I think" for x in bench]


def test_lmms_evals_older_logs_hold_each_reply_in_a_list(bench, tmp_path):
    rows = [json.dumps({"target": question_id(x), "filtered_resps": ["B"]}) for x in bench]
    (file := tmp_path / "P-Syn.jsonl").write_text("\n".join(rows))
    assert {x.reply for x in import_replies(bench, file, partial=False)} == {"B"}


def test_missing_replies_are_refused_unless_the_row_is_partial(bench, replies):
    with pytest.raises(InputError, match=rf"P-Syn\.csv: lacks 1 of {len(bench)} replies"):
        import_replies(bench, replies(bench[1:]), partial=False)
    assert len(import_replies(bench, replies(bench[1:]), partial=True)) == len(bench) - 1


def test_replies_to_other_questions_or_two_to_one_are_refused(bench, replies):
    other_seed = small_bench(seed=1)
    with pytest.raises(InputError, match="exported with other settings"):
        import_replies(other_seed, replies(), partial=True)
    with pytest.raises(InputError, match="two different replies"):
        import_replies(bench, replies(more=f"{question_id(bench[0])};Z"), partial=False)


@pytest.mark.skipif(not LMMS_PYTHON, reason="MOTIONLENS_LMMS_PYTHON is not set")
def test_the_round_trip_through_the_real_lmms_eval(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("HF_TOKEN", "hf_not_to_be_logged")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)
    arguments = {"response": "The answer is (B)", "decode_num_frames": 3}
    wrapper = {
        "model": "dummy",
        "arguments": arguments,
        "remote_code": False,
        "python": LMMS_PYTHON,
    }
    planned = plan(
        models={"wrapped": {"name": "Wrapped", "lmms_eval": wrapper}},
        tables={"table42": ["wrapped"]},
        columns="P-Syn",
    )
    build(planned, report := planned.reports["table42"])
    (cell,) = pd.read_csv(report.folder / "table42.long.csv").to_dict("records")
    assert (cell["questions"], cell["accuracy"], cell["unparsed"]) == (32, 25, 0)
    assert "hf_not_to_be_logged" not in "".join(capfd.readouterr())


def test_a_reply_of_unknown_ending_that_breaks_off_is_cut(bench):
    opening = f"In the first frame the object is near the {bench[0].options[0]} edge, and"
    assert Record.of(bench[0], opening).picked is None
    assert Record.of(bench[0], f"{opening} so the answer is B").picked == 1
