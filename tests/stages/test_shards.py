import pytest
from support.planning import find, plan

from motionlens import InputError
from motionlens.api.runner import build, run_stage
from motionlens.core.files import digest, read_json, remove
from motionlens.core.options import Options
from motionlens.core.paths import SETTINGS
from motionlens.core.shard import Shard, shards


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("kind", "name"), [("features", "P-Syn"), ("records", "untuned-on-P-Syn")])
def test_merged_shards_equal_one_job_even_if_some_are_idle(kind, name):
    planned = plan()
    build(planned, stage := find(planned, kind, name))
    whole, settings = digest(stage.output), stage.folder / SETTINGS
    remove(stage.output)
    for shard in reversed(shards(3)):
        with pytest.raises(InputError, match=r"1-of-3.*not finished"):
            run_stage(settings, Options(merge=3))
        run_stage(settings, Options(shard=shard))
        assert not stage.output.exists()
    run_stage(settings, Options(merge=3))
    assert digest(stage.output) == whole
    assert len(read_json(stage.folder / "provenance.json")["shards"]) == 3
    with pytest.raises(InputError, match="lacks its shards' work"):
        run_stage(settings, Options(merge=3))


@pytest.mark.parametrize("text", ["0-of-2", "3-of-2", "1/2", ""])
def test_a_shard_that_cannot_be_is_refused(text):
    with pytest.raises(InputError, match="like 2-of-5"):
        Shard.parse(text)
