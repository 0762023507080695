"""A user's input is known by its content: its dates neither hide a change nor feign one."""

import os
import shutil
from contextlib import chdir

import pytest
from PIL import Image
from safetensors.torch import load_file, save_file
from support.commands import as_json, motionlens
from support.planning import find, plan
from support.workflow import smoke

from motionlens import InputError, load
from motionlens.api.runner import build
from motionlens.core import contents
from motionlens.core.files import read_json
from motionlens.datasets.stand_ins import STAND_INS


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path):
    with chdir(tmp_path):
        yield


def overwrite(file, write):
    """As `cp -p` would, from a file of the same size and date."""
    before = file.stat()
    write(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def other_weights(file):
    save_file({name: -x for name, x in load_file(file).items()}, file, {"format": "pt"})


def test_a_digest_is_remembered_until_the_file_is_written(tmp_path, monkeypatch):
    (file := tmp_path / "a").write_text("one")
    monkeypatch.setattr(contents, "_SETTLED", 0)
    first = contents.digests_of([file, tmp_path / "gone"])
    with monkeypatch.context() as patch:
        patch.setattr(contents, "digest", None)
        assert contents.digests_of([file, tmp_path / "gone"]) == first
    written = file.stat().st_ctime_ns
    while file.stat().st_ctime_ns == written:  # until the clock ticks
        overwrite(file, lambda x: x.write_text("two"))
    assert contents.digests_of([file])[str(file)] != first[str(file)]


@pytest.mark.workflow
def test_the_workflow_notices_other_weights_and_not_a_new_date(tiny_folder, tmp_path):
    weights = shutil.copytree(tiny_folder, tmp_path / "ck{v1}") / "model.safetensors"
    mine = ["model=mine", "models={mine: {name: Mine, checkpoint: 'ck{v1}'}}"]
    smoke(tmp_path, "results/stages/" + find_model(), config=mine)
    weights.touch()
    assert "Nothing to be done" in smoke(tmp_path, "results/stages/" + find_model(), config=mine)
    before = find_model()
    overwrite(weights, other_weights)
    assert find_model() != before


def find_model():
    planned = plan(model="mine", models={"mine": {"name": "Mine", "checkpoint": "ck{v1}"}})
    return find(planned, "model", "mine").output.as_posix().removeprefix("results/stages/")


def test_a_corrected_file_of_replies_is_scored_anew(tmp_path):
    def records():
        models = {"own": {"name": "Own", "replies": tmp_path}}
        return plan(models=models, tables={"table1": ["own"]}).reports["table1"].rows[0].records

    (old := tmp_path / "new.txt").write_text("id,reply\nq1,B")
    (tmp_path / "P-Syn.csv").write_text("id,reply\nq1,A")
    before = records()
    (tmp_path / "P-Syn.csv").touch()
    assert records() == before
    old.replace(tmp_path / "P-Syn.csv")
    assert records() != before


def test_a_datasets_videos_are_watched_once_it_has_been_read(tmp_path):
    def read():
        planned = plan(datasets={"ssv2": copy}, real_footage=["SSv2"])
        stage = find(planned, "benchmark", "SSv2")
        return stage.folder if stage.is_finished else build(planned, stage)[-1].folder

    STAND_INS["ssv2"](copy := tmp_path / "ssv2")
    first, (video, other, *_) = read(), sorted(copy.rglob("*.webm"))
    original = video.read_bytes()
    video.touch()
    video.with_name("Thumbs.db").touch()
    assert read() == first
    overwrite(video, lambda x: x.write_bytes(other.read_bytes()))
    assert first != (second := read()) == read()
    video.with_name("late.webm").write_bytes(original)
    assert read() not in (first, second)
    video.with_name("late.webm").unlink()
    video.write_bytes(original)
    assert read() == first


def test_the_commands_notice_a_changed_photo(tmp_path):
    def report():
        config = [f"--config=photos={{folder: '{photo.parent}'}}"]
        return as_json("evaluate", "tiny_smolvlm", *config)["output"]

    (photo := tmp_path / "photos/a {1}.bmp").parent.mkdir()
    Image.new("RGB", (96, 96), "red").save(photo)
    before = report()
    overwrite(photo, Image.new("RGB", (96, 96), "blue").save)
    assert report() != before


def test_a_repair_is_refused_on_other_weights_than_it_was_trained_on(tiny_folder, tmp_path):
    weights = shutil.copytree(tiny_folder, tmp_path / "base") / "model.safetensors"
    motionlens("repair", "base", "--method=tuning")
    adapter = read_json(tmp_path / "repaired/repair.provenance.json")["settings"]["rows"][1][
        "adapter"
    ]
    weights.touch()
    assert load("repaired")
    overwrite(weights, other_weights)
    for name in "repaired", adapter:
        with pytest.raises(InputError, match=r"was trained on other weights than .*base"):
            motionlens("evaluate", name)
    listed = {"model": "mine", "models": {"mine": {"name": "Mine", "checkpoint": "repaired"}}}
    for use in (
        lambda: load("repaired"),
        lambda: motionlens("evaluate", "mine", f"--config=models={listed['models']}"),
        lambda: build(planned := plan(**listed), find(planned, "model", "mine")),
    ):
        with pytest.raises(InputError, match="was trained on other weights"):
            use()
