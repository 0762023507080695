"""The profile, from its pictures to its table."""

from pathlib import Path

import pandas as pd
import pytest
from support.commands import as_json, motionlens
from support.planning import absences, find, plan

from motionlens import InputError
from motionlens.api.runner import build
from motionlens.core.example import read_examples
from motionlens.datasets.stand_ins.parts import walk
from motionlens.synth.world import World
from motionlens.video.encode import write_video

TITLES = ["Direction", "Named object", "Speed", "Depth", "Rotation", "Camera"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(planned, name):
    build(planned, report := planned.reports[name])
    assert (report.folder / f"{name}.png").exists()
    return pd.read_csv(report.folder / f"{name}.csv", index_col="method")


def test_flow_alone_answers_what_names_no_object():
    planned = plan(profile={"rows": ["flow_alone"]}, clips={"size": 128})
    wide = table(planned, "profile_plain")
    assert list(wide) == [*TITLES, "One frame"]
    assert wide.loc["Random Chance", ["Direction", "Depth"]].tolist() == [11.1, 50]
    row = wide.loc["Optical flow alone"].drop("One frame")
    assert list(row[row.isna()].index) == ["Named object", "Speed"]
    assert row.min() > 85
    assert "flow cannot tell which object" in absences(planned, "profile_plain")[0]


def test_a_repair_of_all_kinds_trains_on_other_pictures_and_fills_its_row():
    planned = plan(
        profile={"kinds": ["depth", "named_object"], "rows": ["tiny_smolvlm", "flow_kinds"]}
    )
    wide = table(planned, "profile")
    assert list(wide) == ["Named object", "Depth", "One frame"]
    assert wide.notna().all(axis=None)
    long = pd.read_csv(planned.reports["profile"].folder / "profile.long.csv")
    control = long.query("column == 'One frame'")  # one picture, so one reply to every class
    assert list(control["by_option_scores"]) == list(control["chance"]) == [37.5, 37.5]

    def pictures(*stage):
        worlds = [
            World.from_json(x.source.locator) for x in read_examples(find(planned, *stage).output)
        ]
        parts = (part for x in worlds for part in (x.ground, *(y.sprite for y in x.actors)))
        return {part.file for part in parts if hasattr(part, "file")}

    trained, tested = pictures("kindsmix", "kinds"), pictures("kind", "named_object-photos")
    assert len(trained) > 3 < len(tested)
    assert not trained & tested


def test_evaluate_takes_kinds():
    cells = as_json("evaluate", "tiny_smolvlm", "--kinds", "Depth, named object")["cells"]
    assert [cell["column"] for cell in cells] == ["Named object", "Depth", "One frame"]
    with pytest.raises(InputError, match="'size' is unknown; accepted: all, direction"):
        motionlens("evaluate", "tiny_smolvlm", "--kinds", "size")


def test_too_few_pictures_are_refused():
    Path("few/nature").mkdir(parents=True)
    planned = plan(datasets={"wallpapers": "few"})
    with pytest.raises(InputError, match="few: has 0 usable wallpapers, and 4 are needed"):
        build(planned, find(planned, "pictures", "wallpapers"))


def test_evaluate_scores_a_lists_own_questions():
    rows = ["file,question,options,answer"]
    for way in "left", "right":
        write_video(Path(f"{way}.mp4"), walk(way), fps=8)
        rows.append(f"{way}.mp4,Where does it go?,left|right|nowhere,{way}")
    Path("clips.csv").write_text("\n".join(rows))
    cells = as_json("evaluate", "tiny_smolvlm", "--clips", "clips.csv")["cells"]
    assert [x["column"] for x in cells] == ["Your questions"]
    assert {round(x["chance"]) for x in cells} == {33}
