"""The wheel, installed outside the checkout. It borrows this environment's other packages."""

import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from zipfile import ZipFile

import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.workflow import ROOT

from motionlens.core.files import read_json
from motionlens.core.origin import commit


def test_every_package_that_the_source_imports_is_a_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    listed = (*project["dependencies"], *extras["decord"], *extras["deepspeed"])
    declared = {canonicalize_name(Requirement(x).name) for x in listed}
    source = "".join(file.read_text() for file in (ROOT / "src").rglob("*.py"))
    imported = re.findall(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w. ]*$)", source, re.M)
    names = {x or y for x, y in imported} - sys.stdlib_module_names - {"motionlens"}
    homes = packages_distributions()
    assert "torch" in names
    assert [
        x for x in names if declared.isdisjoint(map(canonicalize_name, homes.get(x, [x])))
    ] == []


@pytest.mark.wheel
def test_an_installed_wheel_builds_table_1_in_an_empty_folder(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.check_call([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT])
    (wheel,) = tmp_path.glob("*.whl")
    assert "motionlens/studies/user_model/page.html" in ZipFile(wheel).namelist()

    venv.create(home := tmp_path / "env", symlinks=True)
    subprocess.check_call([*pip, "--python", home / "bin/python", "install", "--no-deps", wheel])
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))

    (folder := tmp_path / "empty").mkdir()
    config = ["--config", "scale=smoke", "columns=P-Syn", "rows=tiny_smolvlm"]
    command = [home / "bin/motionlens", "run", "results/table1.csv", *config]
    subprocess.check_call(command, cwd=folder, env=os.environ | {"PATH": os.defpath})
    assert pd.read_csv(folder / "results/table1.csv")["P-Syn"].notna().tolist() == [True, True]
    table = read_json(folder / "results/table1.provenance.json")
    typed = f"motionlens run results/table1.csv {' '.join(config)}"
    for run in table, *table["stages"].values():
        assert (run["commit"], run["project_commit"], run["command"]) == (commit(), None, typed)
