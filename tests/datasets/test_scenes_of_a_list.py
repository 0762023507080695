"""Clips that depend on each other are one scene, and clips that only look alike are not."""

import cv2
import numpy as np
import pandas as pd
import pytest
from support.moving import moving, pattern
from support.videos import write

from motionlens import InputError
from motionlens.datasets.clip_lists.questions import examples_of, spans_in
from motionlens.datasets.clip_lists.reading import ListedClip
from motionlens.datasets.clip_lists.shots import Groups, spans_of
from motionlens.datasets.clip_lists.spans import TRAINED_ON
from motionlens.datasets.clip_lists.unlabelled import unlabelled_examples
from motionlens.studies.user_model.consistency import _CHECKS, _passes

GROUNDS = {
    "plain": np.full((120, 160, 3), 235, np.uint8),
    "textured": pattern(1, 120, 160, grain=20) // 2 + 110,
}
WAYS = "left", "right", "up", "down"


def drawn(ground, way, lane, frames=16):
    """A square that crosses the frame. `lane` is its distance from the top or the left."""
    clip = np.repeat(ground[None], frames, axis=0)
    for frame, along in zip(clip, np.linspace(0.15, 0.85, frames), strict=True):
        place = (along, lane) if way in WAYS[:2] else (lane, along)
        middle = np.multiply(place, (160, 120)).round().astype(int)
        cv2.rectangle(frame, (middle - 10).tolist(), (middle + 10).tolist(), (150, 20, 20), -1)
    return clip[::-1] if way in ("left", "up") else clip


def listed(path, frames, way="right", fps=10):
    write(path, list(frames), fps=fps, options={"preset": "veryfast"})
    return ListedClip(path, way, None, None, None)


@pytest.mark.parametrize("ground", GROUNDS)
def test_a_list_of_like_drawings_can_be_repaired_on_and_tested(tmp_path, ground):
    lanes = np.random.default_rng(0).uniform(0.2, 0.8, 20)
    clips = [
        listed(tmp_path / f"{at}.mp4", drawn(GROUNDS[ground], WAYS[at % 4], lane), WAYS[at % 4])
        for at, lane in enumerate(lanes)
    ]
    asked = examples_of(clips, "all", 2, trained_on=spans_in(examples_of(clips, "training", 2)))
    assert len({x.scene for x in asked}) >= 9
    assert len({x.scene for x in asked if x.task != TRAINED_ON}) >= 2


def test_neighbouring_paths_do_not_chain_a_list_into_one_scene(tmp_path):
    clips = [
        listed(tmp_path / f"{row}.mp4", drawn(GROUNDS["plain"], "right", row / 120))
        for row in range(24, 48)
    ]
    assert len(set(Groups(clips).shots)) >= 4


@pytest.mark.parametrize(
    ("rows", "columns"), [(np.s_[12:-12], np.s_[16:-16]), (np.s_[8:], np.s_[12:])]
)
def test_a_cropped_copy_on_a_plain_ground_is_not_taken_for_a_like_clip(tmp_path, rows, columns):
    frames = drawn(GROUNDS["plain"], "right", 0.4)
    clips = [
        listed(tmp_path / "copy.mp4", frames[:, rows, columns]),
        listed(tmp_path / "like.mp4", drawn(GROUNDS["plain"], "right", 0.35)),
    ]
    trained_on = spans_of([listed(tmp_path / "trained.mp4", frames)])
    assert [1 in Groups([clip], trained_on).seen_shots for clip in clips] == [True, False]


def test_one_clip_with_its_mirror_image_and_its_reversal_is_one_scene(tmp_path):
    frames = drawn(GROUNDS["textured"], "right", 0.4)
    clips = [
        listed(tmp_path / "clip.mp4", frames),
        listed(tmp_path / "mirrored.mp4", frames[:, :, ::-1], "left"),
        listed(tmp_path / "reversed.mp4", frames[::-1], "left"),
    ]
    with pytest.raises(InputError, match=r"has 1 scene.*mirrored or reversed"):
        examples_of(clips, "all", 2)
    with pytest.raises(InputError, match=r"has 1 scene.*mirrored or reversed"):
        unlabelled_examples([clip.file for clip in clips], 2, "pyav")


def test_pieces_of_a_video_are_one_scene_though_the_thing_turns_between_them(tmp_path):
    across = drawn(GROUNDS["textured"], "right", 0.15, frames=48)
    down = drawn(GROUNDS["textured"], "down", 0.85, frames=48)[1:]
    clips = [listed(tmp_path / "1.mp4", across), listed(tmp_path / "2.mp4", down, "down")]
    assert Groups(clips).takes == [1, 1]


def test_without_labels_adjacent_spans_are_one_scene_and_each_is_checked(tmp_path):
    # A span lasts three seconds at most, so this crossing gives two.
    long = listed(tmp_path / "long.mp4", moving("right", frames=56, distance=112))
    short = listed(tmp_path / "short.mp4", drawn(GROUNDS["textured"], "up", 0.5))
    examples, _ = unlabelled_examples([long.file, short.file], 2, "pyav")
    scored = pd.DataFrame([vars(x) for x in examples if not x.rotation])
    assert scored["scene"].nunique() == 2

    # The model is consistent on the first span alone.
    is_first = scored["clip"].str.startswith("clip-1")
    replies = scored["task"].map({"as_it_is": "Right", "reversed": "Left"}).where(is_first, "Up")
    checks = [_CHECKS["Turns round when reversed"]]
    passed = _passes(checks, scored.assign(said=replies, likeliest=replies))
    assert passed.groupby("scene")["reply"].agg(list).tolist() == [[True, False], [False]]
