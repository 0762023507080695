import hashlib

import pytest

from motionlens import InputError
from motionlens.core.files import OutputFile, atomic, digest, resumable


def write_half(path):
    with atomic(path) as scratch:
        scratch.write_text("half")
        raise OSError("disk full")


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (file := tmp_path / "table.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_half(file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def work_until_interrupted(output, inputs):
    with resumable(output, inputs) as work:
        (work / "part").touch()
        raise KeyboardInterrupt


@pytest.mark.parametrize(("inputs", "kept"), [("same", True), ("changed", False)])
def test_work_outlives_an_interruption_but_not_a_success_or_new_inputs(tmp_path, inputs, kept):
    with pytest.raises(KeyboardInterrupt):
        work_until_interrupted(tmp_path / "output", "same")
    with resumable(tmp_path / "output", inputs) as work:
        assert (work / "part").exists() == kept
    assert list(tmp_path.iterdir()) == []


def test_a_digest_follows_a_folders_contents(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    assert digest(tmp_path / "a") == hashlib.sha256(b"a").hexdigest()
    before = digest(tmp_path)
    (tmp_path / "b").write_text("c")
    assert digest(tmp_path) != before


def test_an_output_replaces_the_file_that_it_found_but_none_that_was_saved_since(tmp_path):
    (file := tmp_path / "report.html").write_text("old")
    OutputFile(file).write_text("new")
    assert file.read_text() == "new"

    first, second = OutputFile(file), OutputFile(file)
    file.write_text("the user's")
    for output, number in (first, 2), (second, 3):
        with pytest.raises(InputError, match=rf"was saved while.*report-{number}\.html"):
            output.write_text(str(number))
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"report.html": "the user's", "report-2.html": "2", "report-3.html": "3"}
