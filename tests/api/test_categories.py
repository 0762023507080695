"""A clip list's column `category`, on a served model that is right in one category alone."""

import json
import re

from support.commands import as_json
from support.loopback import JSON, serving

from motionlens.datasets.stand_ins.parts import walk
from motionlens.video.encode import write_video


def says_yes_to_cars(request):
    text = json.loads(request.body)["messages"][0]["content"][-1]["text"]
    wanted = "Yes" if "(yes)" in text and "car" in text else "No"
    found = re.search(rf"([A-Z])\. {wanted}", text)
    choice = {"message": {"content": found[1] if found else "A"}, "finish_reason": "stop"}
    return 200, json.dumps({"model": "mock", "choices": [choice]}).encode(), JSON


def test_each_category_has_a_score_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    categories = ["Cars", "dogs", " cars", "dogs", "bird", ""]
    lines = ["file,question,options,answer,Category"]
    for number, category in enumerate(categories):
        file, answer = f"{9 - number}.mp4", "yes" if number < 2 else "no"  # not in the files' order
        write_video(tmp_path / file, walk("left") + 9 * number, fps=8)
        lines.append(f"{file},Any {category.lower()} ({answer})?,Yes|No,{answer},{category}")
    (tmp_path / "clips.csv").write_text("\n".join(lines))
    with serving(says_yes_to_cars) as address:
        printed = as_json("evaluate", "mock", "--url", address, "--clips=clips.csv", "--frames=2")
    assert {x["column"]: (x["scenes"], x["accuracy"]) for x in printed["cells"]} == {
        "Your questions": (6, 75),
        "Category: Cars": (2, 100),
        "Category: dogs": (2, 50),
    }
    assert any(note.endswith("and no score: bird.") for note in printed["notes"])
