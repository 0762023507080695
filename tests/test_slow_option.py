"""Which tests pytest runs with and without `--slow`, on a small suite with our options."""

import re
import shlex
import subprocess
import sys

import pytest
from support.workflow import ROOT

SUITE = """
import pytest

def test_quick(): pass

@pytest.mark.workflow
@pytest.mark.parametrize("scale", ["laptop", "paper"])
def test_rules(scale): pass

@pytest.mark.browser
def test_page(): pass
"""
RULES = ["rules[laptop]", "rules[paper]"]


@pytest.mark.parametrize(
    ("arguments", "passed", "left_out"),
    [
        ("-n2", ["quick"], ["2 workflow, 1 browser"]),
        ("--slow", ["page", "quick", *RULES], []),
        ("-m workflow", RULES, []),
        ("-m 'not workflow'", ["quick"], ["1 browser"]),
        ("-n2 test_suite.py::test_page", ["page"], []),
        ("test_suite.py -k rules", RULES, []),
    ],
)
def test_a_slow_test_runs_if_it_is_asked_for_and_is_counted_if_not(
    tmp_path, monkeypatch, arguments, passed, left_out
):
    (tmp_path / "test_suite.py").write_text(SUITE)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # the others take a second to load
    command = [sys.executable, "-m", "pytest", "-p", "xdist", "-c", ROOT / "pyproject.toml"]
    command += ["--rootdir=.", "--override-ini=testpaths=.", "-n0", "-rp", *shlex.split(arguments)]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert sorted(re.findall(r"^PASSED .*::test_(.*)", output, re.M)) == passed
    assert re.findall(r"^Left out: (.*)\.\nAdd --slow", output, re.M) == left_out
