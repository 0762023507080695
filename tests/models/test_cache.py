"""Cached features equal fresh ones: whole or partial, shared, and never silently damaged."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.planning import find, plan, rerun
from support.small import assert_same, small_bench

from motionlens.api.runner import build, run_stage
from motionlens.core.budget import Budget
from motionlens.core.files import digest, read_json, remove
from motionlens.core.options import Options
from motionlens.core.paths import PROVENANCE, SETTINGS
from motionlens.evaluation.asking import ask
from motionlens.models.cache import FeatureCache
from motionlens.models.features import fill_cache


@pytest.fixture
def encoded(backbone, monkeypatch):
    """The frames that have passed through the encoder."""
    encode, seen = backbone.encode, []
    monkeypatch.setattr(backbone, "encode", lambda frames: seen.extend(frames) or encode(frames))
    return seen


def test_cached_equals_fresh_and_each_frame_is_encoded_once(backbone, bench, tmp_path, encoded):
    fill_cache(tmp_path, backbone, bench[:3], "interrupted")
    fill_cache(tmp_path, backbone, bench, "continued")
    cached = ask(backbone, bench, 3, tmp_path)
    assert len(encoded) == 2 * 3  # scenes x frames: reversals add none
    assert_same(cached, ask(backbone, bench, 3))


@pytest.mark.parametrize(
    "damage",
    [lambda x: x[:100], lambda x: x[:-9] + bytes([x[-9] ^ 1]) + x[-8:]],
    ids=["cut short", "one bit"],
)
def test_a_damaged_entry_is_named_and_not_used(backbone, bench, tmp_path, damage, encoded, capsys):
    fill_cache(tmp_path, backbone, bench, "")
    entry = next(tmp_path.iterdir())
    entry.write_bytes(damage(entry.read_bytes()))
    encoded.clear()
    records = ask(backbone, bench, 1, tmp_path)
    assert len(encoded) == 1
    assert f"{entry}: is damaged" in capsys.readouterr().err
    assert_same(records, ask(backbone, bench, 1))


def test_entries_that_were_stored_with_no_checksum_are_read(backbone, bench, tmp_path):
    fill_cache(tmp_path, backbone, bench, "")
    for entry in tmp_path.iterdir():
        save_file({"features": load_file(entry)["features"].clone()}, entry)
    fresh, backbone.encode = ask(backbone, bench, 1), None
    assert_same(ask(backbone, bench, 1, tmp_path), fresh)


def test_jobs_that_write_and_read_the_same_entries_at_once_see_them_whole(tmp_path):
    features = torch.arange(2.0**18).bfloat16()

    def job(_):
        FeatureCache(tmp_path).write("frame", features)
        return FeatureCache(tmp_path).read("frame").equal(features)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(job, range(40)))
    assert [file.name for file in tmp_path.iterdir()] == ["frame.safetensors"]


def test_caches_share_a_budget_and_what_is_left_out_is_encoded_at_use(backbone, tmp_path, encoded):
    examples = small_bench(scenes=4)
    fill_cache(tmp_path / "other", backbone, examples[:1], "")
    scene = sum(file.stat().st_size for file in (tmp_path / "other").iterdir())
    budget = Budget(tmp_path, 3 * scene / 1e9)
    assert fill_cache(tmp_path / "own", backbone, examples, "", budget=budget) == 2
    encoded.clear()
    partly = ask(backbone, examples, 2, tmp_path / "own")
    assert len(encoded) == 2 * 3
    assert_same(partly, ask(backbone, examples, 2))


def test_a_budget_notices_what_other_jobs_write(tmp_path):
    budget = Budget(tmp_path, 1000 / 1e9)
    assert not budget.is_spent()
    (tmp_path / "theirs").write_bytes(bytes(1000))
    budget.spend(11)
    assert budget.is_spent()


def test_a_job_says_what_it_left_out_and_no_record_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    planned, tight = plan(), plan(cache_gb=1e-9)
    assert planned.stages.keys() == tight.stages.keys()
    features, records = (
        find(planned, *x) for x in [("features", "P-Syn"), ("records", "untuned-on-P-Syn")]
    )
    build(planned, records)
    whole = digest(records.output)
    remove(features.output)
    run_stage(features.folder / SETTINGS, Options(cache_gb=1e-9))
    left = planned.settings.synbench.scenes
    assert f"{left} scene(s) are encoded at each use" in capsys.readouterr().err
    assert read_json(features.folder / PROVENANCE)["uncached_scenes"] == left
    rerun(records)
    assert digest(records.output) == whole
