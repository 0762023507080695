"""The stages keep their names, and so users keep their stored results.

A name is a hash of its stage's fields, in their order. If a change is meant to rename stages, say
so in CHANGELOG.md, and run this test with MOTIONLENS_RENAME_STAGES=1 to write the lists anew.
"""

import os
from pathlib import Path

import pytest

LISTS = Path(__file__).with_name("stage_names")

# With these, the paper's scale also plans what it otherwise leaves empty.
EVERYTHING = {"stand_ins": True, "allow_paid_calls": True, "allow_remote_code": True}
CASES = {
    "smoke": {"scale": "smoke"},
    "laptop": {"scale": "laptop"},
    "gpu": {"scale": "gpu"},
    "paper": {"scale": "paper"},
    "paper_in_full": {"scale": "paper", **EVERYTHING},
}


@pytest.mark.parametrize("case", CASES)
def test_no_stage_is_renamed(case, planned_folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/walkers").mkdir(parents=True)  # or a system package's copy might be taken
    Path("data/walkers/vtest.avi").touch()
    for variable in "OPENAI_API_KEY", "GEMINI_API_KEY":
        monkeypatch.setenv(variable, "unused")

    folders = planned_folders(**CASES[case])
    names = sorted(folder.relative_to("results/stages").as_posix() for folder in folders)
    if os.environ.get("MOTIONLENS_RENAME_STAGES"):
        (LISTS / f"{case}.txt").write_text("\n".join(names) + "\n")
        pytest.fail("The list was written anew. Read its diff, and run the test again.")
    assert names == (LISTS / f"{case}.txt").read_text().splitlines()
