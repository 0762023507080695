"""The wheel, installed outside the checkout. It borrows this environment's other packages."""

import os
import subprocess
import sys
import sysconfig
import venv
from zipfile import ZipFile

import pandas as pd
from conftest import ROOT

from motionlens.core.files import read_json


def test_an_installed_wheel_builds_table_1_in_an_empty_folder(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.check_call([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT])
    (wheel,) = tmp_path.glob("*.whl")
    assert "motionlens/report/own/page.html" in ZipFile(wheel).namelist()

    venv.create(home := tmp_path / "env", symlinks=True)
    subprocess.check_call([*pip, "--python", home / "bin/python", "install", "--no-deps", wheel])
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))

    (folder := tmp_path / "empty").mkdir()
    config = ["--config", "scale=smoke", "columns=P-Syn", "rows=tiny_smolvlm"]
    command = [home / "bin/motionlens", "run", "results/table1.csv", *config]
    subprocess.check_call(command, cwd=folder, env=os.environ | {"PATH": os.defpath})
    assert pd.read_csv(folder / "results/table1.csv")["P-Syn"].notna().tolist() == [True, True]
    assert read_json(folder / "results/table1.provenance.json")["commit"] is None  # no checkout
