"""`motionlens clips --tracks`: which spans become clips, and how they are cropped."""

import re
from configparser import ConfigParser
from pathlib import Path

import numpy as np
import pytest
from support.samples import SAMPLES, needs_samples
from support.tracks import cvat, drawn, filmed, mot, saved, walk

from motionlens import InputError
from motionlens.datasets.clip_lists.tracked import clips_by_tracks
from motionlens.motion.directions import STEPS

RIGHT, LEFT = walk((40, 50), (6, 0)), walk((100, 52), (-6, 0))


@pytest.fixture
def clips(tmp_path):
    def of(things, shown=None, frames=11, pan=0, **columns):
        video = drawn(things if shown is None else shown, frames, pan=pan)
        file = saved(tmp_path / "gt.txt", mot(things, **columns))
        return clips_by_tracks(filmed(tmp_path / "video.mp4", video), file)

    return of


def test_things_that_go_the_same_way_share_a_clip(clips, capsys):
    assert [x[1:4] for x in clips([RIGHT, walk((42, 52), (6, 0))])] == [("right", 0, 1)]
    assert "1 dropped because another clip shows the same" in capsys.readouterr().err


def test_things_that_pass_close_by_each_other_get_tight_crops(clips):
    right, left = clips([RIGHT, walk((100, 70), (-6, 0))])
    assert [x[1:4] for x in (right, left)] == [("right", 0, 1), ("left", 0, 1)]
    assert right.crop[3] < 72 / 120 > 64 / 120 < left.crop[1]


def test_things_that_meet_get_the_part_of_their_span_in_which_they_are_apart(clips):
    frames = range(21)
    found = clips(
        [walk((2, 50), (4, 0), frames=frames), walk((142, 52), (-4, 0), frames=frames)], frames=21
    )
    assert [x[1:4] for x in found] == [("right", 0, 1.6), ("left", 0, 1.6)]


def test_neither_a_small_thing_nor_a_still_one_spoils_a_clip(clips):
    small, still = walk((100, 55), (-6, 0), (5, 5)), walk((70, 30), (0, 0), (30, 60))
    assert [x[1:4] for x in clips([still, RIGHT, small])] == [("right", 0, 1)]


@pytest.mark.parametrize(
    "columns",
    [{}, {"tails": ["1,1,1", "0,1,1"]}, {"ids": [1, -1]}],
    ids=["a track", "of confidence 0", "without an id"],
)
def test_a_thing_that_goes_another_way_through_every_crop_drops_a_span(clips, columns):
    with pytest.raises(InputError, match=r"[12] dropped because other things move other ways"):
        clips([RIGHT, walk((85, 45), (-3, 0), (26, 26))], **columns)


def test_a_box_of_confidence_0_is_cropped_away_and_gets_no_clip(clips, capsys):
    (clip,) = clips([RIGHT, walk((100, 95), (-6, 0))], tails=["1,1,1", "0,1,1"])
    assert clip.direction == "right"
    assert clip.crop[3] < 95 / 120
    assert "1 dropped because the file marks its boxes to be ignored" in capsys.readouterr().err


def test_a_thing_without_a_track_is_cropped_away(clips):
    (clip,) = clips([RIGHT], shown=[RIGHT, walk((100, 85), (-3, 0), (30, 30))])
    assert clip.crop[3] < 85 / 120


def test_a_hidden_thing_neither_gets_a_clip_nor_spoils_one(clips, capsys):
    found = clips([RIGHT, LEFT], shown=[RIGHT], tails=["1,1,1", "1,1,0"])
    assert [x[1:4] for x in found] == [("right", 0, 1)]
    assert "1 dropped because the thing is hidden" in capsys.readouterr().err


def test_a_thing_that_cvat_marks_as_occluded_gets_no_clip(tmp_path):
    file = saved(tmp_path / "a.xml", cvat([RIGHT]).replace("outside=", 'occluded="1" outside='))
    with pytest.raises(InputError, match="1 dropped because the thing is hidden"):
        clips_by_tracks(filmed(tmp_path / "video.mp4", drawn([])), file)


def test_a_box_that_has_lost_its_thing_gets_no_clip(clips, capsys):
    real = [walk((10, top), (6, 0)) for top in (2, 26, 50)]
    found = clips([*real, walk((100, 100), (-6, 0))], shown=real)
    assert [x.direction for x in found] == ["right"] * 3
    assert "1 dropped because nothing moves in its box" in capsys.readouterr().err


def test_a_box_that_only_widens_gets_no_clip(clips):
    with pytest.raises(InputError, match="1 dropped because its box grows or shrinks"):
        clips([{at: (30, 50, 16 + 6 * at, 16) for at in range(11)}])


def test_a_still_thing_under_a_panning_camera_gets_no_clip(clips, capsys):
    found = clips([walk((100, 20), (-3, 0)), walk((40, 80), (4, 0))], pan=3)
    assert [x.direction for x in found] == ["right"]
    assert "1 dropped because the motion is the camera's" in capsys.readouterr().err


def test_without_a_span_the_message_says_what_one_is(clips):
    with pytest.raises(InputError, match="no track goes a tenth of the frame"):
        clips([walk((40, 50), (1, 0))])


@pytest.mark.parametrize("seed", range(4))
def test_in_a_random_crowd_what_moves_in_each_crop_goes_the_labelled_way(clips, seed):
    rng, frames = np.random.default_rng(seed), range(21)
    steps = 2.5 * rng.permutation([*STEPS.values()])
    things = [walk(rng.uniform(20, 100, 2) - 10 * x, x, (12, 12), frames) for x in steps]
    found = clips(things, frames=21)
    assert len(found) >= 3
    for clip in found:
        crop, areas = np.multiply(clip.crop, [160, 120] * 2), {}
        for step, boxes in zip(steps / 2.5, things, strict=True):
            during = np.array([boxes[at] for at in frames if clip.start <= at / 10 <= clip.end])
            sides = np.minimum(during[:, :2] + 12, crop[2:]) - np.maximum(during[:, :2], crop[:2])
            areas[tuple(step)] = sides.clip(0).prod(axis=1).sum()
        assert areas[STEPS[clip.direction]] >= 0.79 * sum(areas.values())


@needs_samples
@pytest.mark.parametrize(
    ("name", "fewest"), [("MOT17-09-FRCNN", 10), ("MOT17-13-FRCNN", 25), ("dancetrack0018", 5)]
)
def test_a_real_crowd_gives_a_list_and_every_span_is_counted(tmp_path, capsys, name, fewest):
    folder, info = Path(SAMPLES, "tracks", name), ConfigParser()
    info.read(folder / "seqinfo.ini")
    length, fps = (info.getint("Sequence", key) for key in ("seqLength", "frameRate"))
    video = filmed(tmp_path / "video.mp4", np.zeros((length, 90, 160, 3), np.uint8), fps)
    listed = clips_by_tracks(video, folder / "gt/gt.txt")
    said = capsys.readouterr().err
    assert len(listed) >= fewest
    dropped = sum(map(int, re.findall(r"(\d+) dropped because", said)))
    assert f"have {len(listed) + dropped} clear span(s), which give {len(listed)} clip" in said
