"""The tool that keeps results/reference/laptop, on the default job at smoke scale."""

import os
import shutil

import pytest
from support.planning import plan

from motionlens import InputError
from motionlens.core.files import read_json, write_json, write_text
from motionlens.report.stage import Report
from update_reference_results import INDEX, update

TABLE1 = "results/table1.csv"


@pytest.fixture(autouse=True)
def in_the_built_folder(built, monkeypatch):
    monkeypatch.chdir(built[0])


def test_a_named_target_is_copied_with_its_stage(built, tmp_path):
    assert update(planned := plan(), tmp_path, [TABLE1]) == []
    assert (tmp_path / "table1.csv").read_bytes() == (built[0] / TABLE1).read_bytes()
    suffixes = "csv", "long.csv", "md", "png", "provenance.json"
    assert {file.name for file in tmp_path.iterdir()} == {INDEX, *(f"table1.{x}" for x in suffixes)}
    entry = read_json(tmp_path / INDEX)["results/table1"]
    assert entry["stage"] == planned.reports["table1"].folder.as_posix()


def test_a_copied_target_is_kept_up_to_date_without_being_named(built, tmp_path):
    update(plan(), tmp_path, [TABLE1])
    write_text(tmp_path / "table1.csv", "edited")
    assert update(plan(), tmp_path) == []
    assert (tmp_path / "table1.csv").read_bytes() == (built[0] / TABLE1).read_bytes()


def test_the_copied_provenance_names_no_folder_of_this_machine(built, tmp_path, monkeypatch):
    shutil.copytree(built[0] / "results", tmp_path / "results", symlinks=True)
    monkeypatch.chdir(tmp_path)
    source = plan().reports["table1"].provenance
    provenance = read_json(source)
    job = next(iter(provenance["stages"].values()))
    job["command"] = "snakemake results/a.csv --configfile /scratch/me/b.yaml --config c=/data/d"
    write_json(source, provenance)
    update(plan(), tmp_path / "reference", [TABLE1])
    job["command"] = "snakemake results/a.csv --configfile .../b.yaml --config c=.../d"
    copied = read_json(tmp_path / "reference/table1.provenance.json")
    assert copied["stages"].keys() == provenance["stages"].keys()
    assert next(iter(copied["stages"].values())) == job


def test_files_of_other_settings_and_of_no_target_are_named_and_kept(tmp_path):
    update(plan(), tmp_path, [TABLE1])
    write_text(tmp_path / "stray.csv", "")
    assert update(plan(), tmp_path) == ["stray.csv"]
    stale = update(plan(seed=1), tmp_path)
    assert {"stray.csv", "table1.csv", "table1.png"} <= set(stale)
    assert all((tmp_path / name).exists() for name in stale)


def test_without_its_stage_a_file_is_named_once_it_or_its_code_changes(tmp_path, monkeypatch):
    reference, code = tmp_path / "reference", tmp_path / "builder.py"
    write_text(code, "level = 0.95")
    os.utime(code, (0, 0))
    monkeypatch.setattr(Report, "source_files", lambda _: [code])
    update(plan(), reference, [TABLE1])
    monkeypatch.chdir(tmp_path)  # where nothing is built, as in a fresh checkout
    assert update(plan(), reference) == []
    write_text(reference / "table1.csv", "edited")
    (reference / "table1.md").unlink()
    assert update(plan(), reference) == ["table1.csv", "table1.md"]
    write_text(code, "level = 0.5")
    assert "table1.png" in update(plan(), reference)


@pytest.mark.parametrize(
    ("target", "cause"),
    [("results/tabel1.csv", "is not a target"), ("results/claims.csv", "has not been built")],
)
def test_a_target_that_cannot_be_copied_is_refused_before_any_is(target, cause, tmp_path):
    with pytest.raises(InputError, match=f"{target}: {cause}"):
        update(plan(), tmp_path, [TABLE1, target])
    assert not any(tmp_path.iterdir())
