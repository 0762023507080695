from support.planning import plan

from motionlens.cluster import image


def test_wherever_a_datasets_links_lead_is_bound(tmp_path, monkeypatch):
    for folder in "work/data/kth/a/b", "videos", "more/deep", "further":
        (tmp_path / folder).mkdir(parents=True)
    for video in "videos/1.avi", "further/2.avi":
        (tmp_path / video).touch()
    (tmp_path / "work/data/kth/a/b/1.avi").symlink_to(tmp_path / "videos/1.avi")
    (tmp_path / "work/data/kth/a/b/c").symlink_to(tmp_path / "more")
    (tmp_path / "more/deep/2.avi").symlink_to(tmp_path / "further/2.avi")
    (tmp_path / "more/deep/loop").symlink_to(tmp_path / "more")
    monkeypatch.chdir(tmp_path / "work")
    binds = image.environment(plan(datasets={"kth": "data/kth"}))["APPTAINER_BIND"].split(",")
    ours = {bind for bind in binds if bind.startswith(str(tmp_path))}
    assert ours == {str(tmp_path / name) for name in ("videos", "more", "further")}
