import shutil

import pytest
from huggingface_hub.utils import httpx
from safetensors.torch import load_file, save_file

from motionlens import InputError
from motionlens.models.checkpoints import fetch
from motionlens.models.loading import load_backbone


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder, tmp_path / "my-model")


def test_a_folder_is_used_where_it_is(folder):
    assert fetch(str(folder), "main") == folder


def test_an_unknown_family_is_refused_with_the_known_ones(folder):
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match=r"my-model: model_type 'bert' .* accepted: smolvlm"):
        fetch(str(folder), "main")


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="pickles are not loaded"):
        fetch(str(folder), "main")


def test_a_mistyped_path_is_not_taken_for_a_hub_id(folder):
    with pytest.raises(InputError, match="neither a folder nor a model"):
        fetch(f"{folder}-typo", "main")


def test_a_download_that_breaks_off_names_what_is_needed(monkeypatch):
    def break_off(*args, **kwargs):
        raise httpx.RemoteProtocolError("peer closed connection")

    monkeypatch.setattr("motionlens.models.checkpoints.snapshot_download", break_off)
    with pytest.raises(InputError, match="hf download some/model --revision main"):
        fetch("some/model", "main")


def test_weights_without_their_projector_are_refused(folder):
    weights = load_file(file := folder / "model.safetensors")
    save_file({name: x for name, x in weights.items() if "connector" not in name}, file)
    with pytest.raises(InputError, match=r"my-model: its weights lack model\.connector"):
        load_backbone(folder)


def test_cut_off_weights_are_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(InputError, match="my-model: cannot be loaded"):
        load_backbone(folder)
