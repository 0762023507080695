"""Frames load while the model runs, and are the frames that it would have waited for."""

from dataclasses import replace
from threading import Event

import pytest

from motionlens import InputError
from motionlens.core.example import ClipSource, by_clip
from motionlens.models.frames import load_ahead, load_frames


def test_the_next_group_loads_while_this_one_is_used(bench):
    groups, fused, second = by_clip(bench), [], Event()

    def fuse(frames, _):
        fused.append(frames)
        if len(fused) == 2:
            second.set()
        return frames

    loading = load_ahead(groups, fuse)
    first = next(loading)
    assert second.wait(60)
    assert len(fused) == 2  # and no further, whatever the number of groups
    for ahead, group in zip([first, *loading], groups, strict=True):
        plain = load_frames(group, lambda frames, _: frames)
        assert (list(ahead.frames), ahead.clips) == (list(plain.frames), plain.clips)


def test_a_bad_video_fails_in_its_turn(bench, tmp_path):
    bad = replace(bench[0], source=ClipSource.of_video(tmp_path / "gone.mp4", 2))
    loading = load_ahead([bench[:1], [bad]], lambda frames, _: frames)
    assert next(loading).clips[0].examples == bench[:1]
    with pytest.raises(InputError, match=r"gone\.mp4"):
        next(loading)
