"""The real rules, run by Snakemake in a temporary folder."""

import os
import subprocess
import sys

import av
import pandas as pd
import pytest
from conftest import ROOT
from loopback import serving

from motionlens.core.files import digest, read_json
from motionlens.core.modirect import DOMAINS

MODEL = "Tiny-SmolVLM"


def snakemake(folder, *arguments, **environment):
    command = ["snakemake", "--snakefile", ROOT / "Snakefile", "--directory", folder, "--cores=2"]
    return subprocess.run(
        [*command, *arguments],
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def smoke(folder, *arguments, config=()):
    run = snakemake(folder, *arguments, "--config", "scale=smoke", *config)
    assert run.returncode == 0, run.stdout
    return run.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder with spaces")
    return folder, smoke(folder)


@pytest.fixture
def results(built):
    return built[0] / "results"


def test_table_1_has_the_papers_shape_and_is_counted_from_the_records(results):
    table = pd.read_csv(results / "table1.csv", index_col="method")
    tuned = [f"{MODEL} w/ MoDirect-Inst", f"{MODEL} w/ DeltaDirect"]
    assert list(table.index) == ["Random Chance", MODEL, *tuned]
    assert list(table.columns) == [*DOMAINS, "SynBench Avg."]
    assert table.notna().all(axis=None)

    cells = pd.read_csv(results / "table1.long.csv").query("column in @DOMAINS")
    assert set(cells["questions"]) == {4 * 2 * 4}  # scenes x both ways x rotations
    assert cells.groupby("method")["parent"].first().dropna().to_dict() == dict(
        zip(tuned, [MODEL, tuned[0]], strict=True)
    )


def test_the_provenance_reaches_from_the_table_to_the_weights_and_data(results):
    provenance = read_json(results / "table1.provenance.json")
    assert provenance["settings"]["scale"] == "smoke"
    kinds = {stage["settings"]["kind"] for stage in provenance["stages"].values()}
    assert kinds >= {"model", "photos", "cutouts", "inst", "synbench", "training", "records"}
    for folder, stage in provenance["stages"].items():
        if stage["settings"]["kind"] == "records":
            assert stage["sha256"] == digest(results.parent / folder / "records.parquet")
    assert str(results.parent) not in str(provenance)


def test_the_samples_play(results):
    for name in "figure12", "figure13":
        with av.open(results / f"{name}.mp4") as video:
            assert len(list(video.decode(video=0))) == 8


def test_the_first_look_is_printed_before_training_starts(built):
    _, output = built
    assert output.index("The untuned model on P-Syn") < output.index("rule train:")


def test_a_second_run_does_nothing_and_no_state_for_resuming_is_left(built):
    folder, _ = built
    assert "Nothing to be done" in smoke(folder)
    assert not [*folder.rglob(".resume.*"), *folder.rglob(".writing.*")]


def test_another_way_of_scoring_runs_no_model_and_switching_back_only_copies(built, results):
    folder, _ = built
    before = (results / "table1.md").read_text()
    output = smoke(folder, config=["evaluation={score_by: option_scores}"])
    assert "of the option scores" in (results / "table1.md").read_text()
    assert "rule evaluate:" not in output
    assert "rule train:" not in output
    assert "rule build_table1:" not in smoke(folder)
    assert (results / "table1.md").read_text() == before


def test_another_target_reuses_the_run_and_outside_rows_go_through_their_rules(built, results):
    folder, _ = built
    smoke(folder, "results/tasks/P-Syn")
    questions = pd.read_json(results / "tasks/P-Syn/questions.jsonl", lines=True)
    questions.assign(reply="C").to_csv(folder / "P-Syn.csv", index=False)
    reply = b'{"choices": [{"message": {"content": "B"}}]}'
    with serving(lambda request: (200, reply, {"Content-Type": "application/json"})) as address:
        served = f"{{model: mock, url: '{address}', paid: false}}"
        models = f"{{mock: {{name: Mock, served: {served}}}, own: {{name: Own, replies: .}}}}"
        config = [f"models={models}", "tables={table42: [mock, own, deltadirect]}"]
        config += ["real_footage=[KTH]", "rows=mock,own", "columns=P-Syn,KTH"]
        output = smoke(folder, "results/table42.csv", config=config)
    assert output.index("table42: Own is empty in KTH") < output.index("rule ask_served:")
    table = pd.read_csv(results / "table42.csv", index_col="method").fillna(0)
    assert table.to_numpy().tolist() == [[25, 50], [25, 50], [25, 0]]
    assert "Nothing to be done" in smoke(folder, "results/table1.csv")


@pytest.mark.parametrize(
    ("scale", "targets", "evaluations"),
    [
        ("laptop", [], 3 * 6),
        # Nine local rows on SynBench and KTH, and two on the seven benchmarks that can be fetched.
        ("paper", [f"results/table{number}.csv" for number in (1, 4, 5, 42, 43)], 9 * 5 + 2 * 7),
    ],
)
def test_a_dry_run_plans_every_job(tmp_path, scale, targets, evaluations):
    run = snakemake(tmp_path, "--dry-run", "--config", f"scale={scale}", "--", *targets)
    assert run.returncode == 0, run.stdout
    assert (run.stdout.count("rule train:"), run.stdout.count("rule evaluate:")) == (2, evaluations)


def test_a_misspelt_key_fails_the_dry_run_with_one_line_that_names_the_file(tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("synbench: {scenez: 4}")
    run = snakemake(tmp_path, "--dry-run", "--configfile", mine)
    assert run.returncode == 2
    (line,) = (line for line in run.stdout.splitlines() if "scenez" in line)
    assert "mine.yaml" in line
    assert "accepted: scenes," in line
    assert "Traceback" not in run.stdout


def test_no_network_gets_one_line_that_names_the_download(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert snakemake(tmp_path, "--until", "fetch_model", **offline).returncode != 0
    (log,) = tmp_path.glob("results/stages/model/*/job.log")
    (line,) = log.read_text().splitlines()
    assert "hf download HuggingFaceTB/SmolVLM2-256M-Video-Instruct" in line


def test_help_planning_and_the_public_functions_do_not_import_torch():
    modules = "motionlens, motionlens.cli.main, motionlens.core.config, motionlens.core.plan"
    code = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
