import sys

from motionlens.core.progress import progress_bar


def test_a_log_gets_plain_lines_that_count_earlier_work(capsys):
    with progress_bar("Asking", 10, done=8) as bar:
        bar.update(2)
    first, *_, last = (said := capsys.readouterr().err).splitlines()
    assert first == "Asking: continuing from 8/10"
    assert last.startswith("Asking: 10/10, ")
    assert last.endswith(" spent, 00:00 left")
    assert "\r" not in said


def test_a_terminal_gets_a_bar_that_is_redrawn(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar("Asking", 2) as bar:
        bar.update(2)
    assert "\rAsking: 100%|" in capsys.readouterr().err
