import os
import subprocess
from pathlib import Path
from typing import get_args

import pytest

from motionlens.core.mix import MixStage
from motionlens.core.model_settings import Family
from motionlens.core.settings import Geometry
from motionlens.core.stages import MakeSynBench
from motionlens.synth.inst import modirect_inst
from motionlens.synth.synbench import synbench

# Each of pytest's workers has a core. More threads than cores spin, and take ten times as long.
os.environ["OMP_NUM_THREADS"] = "1"

ROOT = Path(__file__).parents[1]
ALL = get_args(Family)
STOCK = [family for family in ALL if family != "llava_video"]  # test_conversion.py has its layout
SMALL = Geometry(size=64, shown=3)


def bench_stage(name="P-Syn", scenes=2, clips=SMALL, split="test", **pictures):
    return MakeSynBench(name=name, scenes=scenes, split=split, seed=0, clips=clips, **pictures)


def assert_same(records, others):
    assert [record.reply for record in records] == [record.reply for record in others]
    for record, other in zip(records, others, strict=True):
        assert record.option_scores == pytest.approx(other.option_scores, abs=1e-3)


def snakemake(folder, *arguments, **environment):
    command = ["snakemake", "--snakefile", ROOT / "Snakefile", "--directory", folder, "--cores=2"]
    return subprocess.run(
        [*command, *arguments],
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def smoke(folder, *arguments, config=()):
    run = snakemake(folder, *arguments, "--config", "scale=smoke", *config)
    assert run.returncode == 0, run.stdout
    return run.stdout


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The default job at smoke scale: its folder, and what it printed."""
    folder = tmp_path_factory.mktemp("a folder with spaces")
    return folder, smoke(folder)


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    from motionlens.models.tiny import write_tiny

    folder = tmp_path_factory.mktemp("tiny")
    write_tiny("smolvlm", folder)
    return folder


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A tiny model of each family."""
    from motionlens.models.conversion import convert_llava
    from motionlens.models.tiny import write_tiny

    folders = {family: tmp_path_factory.mktemp(family) for family in ALL}
    for family in STOCK:
        write_tiny(family, folders[family] / "model")
    write_tiny("llava_video", folders["llava_video"] / "original")
    convert_llava(folders["llava_video"] / "original", folders["llava_video"] / "model")
    return folders


@pytest.fixture
def backbone(tiny_folder):
    from motionlens.models.loading import load_backbone

    return load_backbone(tiny_folder)


@pytest.fixture(scope="session")
def bench():
    return synbench(bench_stage())


@pytest.fixture(scope="session")
def inst():
    return modirect_inst([MixStage(scenes=12)], SMALL, seed=0)


@pytest.fixture
def planned_folders():
    """A function from settings to the folders of all the stages that they plan."""
    from building import plan

    return lambda **settings: list(plan(**settings).stages)
