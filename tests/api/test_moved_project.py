"""A repair whose project has been renamed, or which has left its project."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from textwrap import dedent

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.planning import find, plan
from transformers import AutoModelForImageTextToText

import motionlens
from motionlens.api.runner import build
from motionlens.core.files import read_json, write_json

pytestmark = pytest.mark.xdist_group("moved project")

HOW = {"frames": 3, "settings": {"scale": "smoke", "evaluation": {"max_new_tokens": 1}}}


def repair(model):
    return motionlens.repair(model, method="tuning", **HOW)


@pytest.fixture(scope="module")
def moved(tmp_path_factory, tiny_folder):
    """A project with a repair of a model in memory: where it is, and where it was."""
    (was := tmp_path_factory.mktemp("moved") / "before").mkdir()
    with chdir(was):
        repair(AutoModelForImageTextToText.from_pretrained(tiny_folder))
    (deeper := was.with_name("some folder")).mkdir()
    return was.rename(deeper / "after"), was


@pytest.fixture
def project(moved, tmp_path):
    """A copy of its repair and base, which a test may change."""
    for part in "repaired", "results/bases":
        shutil.copytree(moved[0] / part, tmp_path / "project" / part)
    with chdir(tmp_path):
        yield tmp_path / "project"


def weights(model):
    return torch.cat([x.flatten() for x in model.parameters()])


def test_no_file_of_the_repair_holds_the_projects_path(moved):
    now, was = moved
    files = (now / "repaired").iterdir()
    assert [x.name for x in files if str(was.parent).encode() in x.read_bytes()] == []


def test_it_is_evaluated_and_repeated_without_a_second_training(moved, tiny_folder):
    with chdir(moved[0]):
        assert len(motionlens.evaluate("repaired", **HOW).records)
        (training,) = Path("results/stages/training").iterdir()
        assert len(motionlens.evaluate(training / "adapter", **HOW).records)
        repair(AutoModelForImageTextToText.from_pretrained(tiny_folder))
        assert list(Path("results/stages/training").iterdir()) == [training]


def test_the_cards_example_for_plain_peft_loads_what_load_does(project):
    card = (project / "repaired/README.md").read_text()
    example, names = re.search(r"(?s)    from peft import.*?\(model, folder\)", card)[0], {}
    with chdir(project / "repaired"):
        exec(dedent(example), names)
    loaded = motionlens.load(project / "repaired")[0]
    torch.testing.assert_close(weights(names["model"].merge_and_unload()), weights(loaded))


def test_it_may_be_moved_within_the_project_or_away_from_it_or_with_its_base(project):
    (project / "a/b").mkdir(parents=True)
    within = (project / "repaired").rename(project / "a/b/c")
    assert motionlens.load(within)
    away = within.rename(project.with_name("away"))
    with chdir(project):
        assert motionlens.load(away)
    with pytest.raises(motionlens.InputError, match=r"bases/.*, which is missing"):
        motionlens.load(away)
    shutil.move(next((project / "results/bases").iterdir()), away)
    assert motionlens.load(away)


def test_a_label_of_absolute_paths_finds_its_base_by_the_weights(project):
    (base,), repaired = (project / "results/bases").iterdir(), project / "repaired"
    gone = str(project.with_name("gone") / base.relative_to(project))
    label = read_json(repaired / "motionlens.json") | {"format": "checkpoint/1"}
    write_json(repaired / "motionlens.json", label | {"base": label["base"] | {"checkpoint": gone}})
    config = read_json(repaired / "adapter_config.json") | {"base_model_name_or_path": gone}
    write_json(repaired / "adapter_config.json", config)
    assert motionlens.load(repaired)
    planned = plan(model="mine", models={"mine": {"name": "Mine", "checkpoint": str(repaired)}})
    build(planned, fetched := find(planned, "model", "mine"))
    assert read_json(fetched.output)["base"] == base.name

    file = base / "model.safetensors"
    save_file({name: -x for name, x in load_file(file).items()}, file)
    with pytest.raises(motionlens.InputError, match="was trained on"):
        motionlens.load(repaired)


@pytest.mark.study
@pytest.mark.parametrize("model", ["models/base", "../outside", "tiny_smolvlm"])
def test_a_repair_of_a_folder_or_of_a_stages_weights_moves_too(tiny_folder, tmp_path, model):
    for base in "before/models/base", "outside":
        shutil.copytree(tiny_folder, tmp_path / base)
    with chdir(tmp_path / "before"):
        repair(str(Path(model).resolve()) if "/" in model else model)
    (tmp_path / "deeper").mkdir()
    now = (tmp_path / "before").rename(tmp_path / "deeper/after")
    assert str(tmp_path) not in (now / "repaired/README.md").read_text()
    assert str(tmp_path / "before") not in (now / "repaired/motionlens.json").read_text()
    with chdir(now / "repaired"):
        card = Path("README.md").read_text()
        exec(dedent(re.search(r"(?s)    from peft import.*?\(model, folder\)", card)[0]), {})
    with chdir(tmp_path):
        assert motionlens.load(now / "repaired")
