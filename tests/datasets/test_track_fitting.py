"""`motionlens clips --tracks`: tracks that were not labelled on the frames that a player shows."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from support.tracks import coco, cvat, drawn, filmed, mot, pictured, saved, seqinfo, walk

from motionlens import InputError
from motionlens.datasets.clip_lists.tracked import clips_by_tracks

RIGHT = walk((10, 20), (6, 0))
# It waits for a second, goes right for one, and then goes down for one.
TURNING = {
    at: (10 + 6 * min(max(at - 10, 0), 10), 10 + 6 * max(at - 20, 0), 16, 16) for at in range(31)
}
TURNS = [("right", 1, 2), ("down", 2, 3)]


def scaled(boxes, across, down):
    return {at: (x * across, y * down, w * across, h * down) for at, (x, y, w, h) in boxes.items()}


def found(source, file):
    return [x[1:4] for x in clips_by_tracks(source, file)]


def sequence(folder, things, **stated):
    if stated:
        saved(folder / "seqinfo.ini", seqinfo(**stated))
    return saved(folder / "gt/gt.txt", mot(things))


@pytest.fixture(scope="module")
def turning(tmp_path_factory):
    return filmed(tmp_path_factory.mktemp("videos") / "video.mp4", drawn([TURNING], 31))


def test_a_stated_size_of_the_same_shape_is_scaled(turning, tmp_path):
    large = [scaled(TURNING, 12, 12)]
    assert found(turning, sequence(tmp_path, large, imWidth=1920, imHeight=1440)) == TURNS
    text = coco(large, lambda at: {"frame_id": at, "width": 1920, "height": 1440})
    assert found(turning, saved(tmp_path / "a.json", text)) == TURNS


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_stated_rate_is_matched_by_time(turning, tmp_path, factor):
    frames = range(int(30 * factor) + 1)
    boxes = {
        at: np.mean([TURNING[int(x(at / factor))] for x in (np.floor, np.ceil)], 0) for at in frames
    }
    things, fps = [{at: box.tolist() for at, box in boxes.items()}], 10 * factor
    assert found(turning, sequence(tmp_path, things, frameRate=fps, seqLength=len(frames))) == TURNS
    assert found(turning, saved(tmp_path / "a.json", coco(things, fps=fps))) == TURNS


def test_a_stated_rate_is_matched_by_time_where_the_tracks_end_early(turning, tmp_path):
    slow = [{at: TURNING[2 * at] for at in range(11)}]
    assert found(turning, saved(tmp_path / "a.json", coco(slow, fps=5))) == TURNS[:1]


def test_the_same_frames_at_another_rate_are_matched_one_by_one(turning, tmp_path):
    assert found(turning, sequence(tmp_path, [TURNING], frameRate=30, seqLength=31)) == TURNS


def test_frames_are_found_by_the_numbers_in_their_names(turning, tmp_path):
    later = {at: TURNING[at] for at in range(10, 31)}
    text = coco([later], lambda at: {"frame_id": at - 10, "file_name": f"{at:06}.jpg"}, fps=10)
    assert found(turning, saved(tmp_path / "a.json", text)) == TURNS
    frames = pictured(tmp_path / "video.mp4", drawn([TURNING], 31), range(31))
    assert found(frames, tmp_path / "a.json") == [("right", 10, 20), ("down", 20, 30)]


@pytest.mark.parametrize("last", [20, 30])
def test_a_folder_that_lacks_its_first_frames_is_matched_by_their_names(tmp_path, last):
    frames = pictured(tmp_path / "img1", drawn([TURNING], 31)[10:], range(11, 32))
    file = sequence(tmp_path, [{at: TURNING[at] for at in range(last + 1)}], frameRate=10)
    assert found(frames, file) == [("right", 0, 10), ("down", 10, 20)][: last // 10 - 1]


def test_a_folder_that_counts_from_anywhere_is_matched_in_order(tmp_path):
    frames = pictured(tmp_path / "img1", drawn([RIGHT], 12), range(5, 17))
    assert found(frames, sequence(tmp_path, [RIGHT], frameRate=10)) == [("right", 0, 10)]


def test_a_video_that_was_cut_to_cvats_task_is_matched_with_it(turning, tmp_path):
    meta = "<start_frame>10</start_frame><stop_frame>70</stop_frame>"
    meta += "<frame_filter>step=2</frame_filter>"
    text = cvat([{10 + 2 * at: box for at, box in TURNING.items()}], meta)
    assert found(turning, saved(tmp_path / "a.xml", text)) == TURNS
    with pytest.raises(InputError, match=r"a\.xml: is for frames 10 to 90, and .* has 31"):
        found(turning, saved(tmp_path / "a.xml", text.replace(">70<", ">90<")))


@pytest.mark.parametrize(
    ("boxes", "stated", "message"),
    [
        (TURNING, {"imWidth": 160, "imHeight": 90}, "frames of 160 x 90, .* are 160 x 120"),
        (TURNING, {"seqLength": 50}, "is for 50 frames, and .* has 31"),
        (TURNING, {"seqLength": 50, "frameRate": 30}, "50 frames at 30 a second, .* 31 at 10"),
        (TURNING, {"frameRate": "fast"}, r"seqinfo\.ini: framerate"),
        (scaled(TURNING, 12, 12), {}, "of its boxes lie outside .* 160 x 120; state"),
        (scaled(TURNING, 2, 2), {}, "has boxes outside .* 160 x 120"),
        (scaled(TURNING, 0.4, 1.4), {}, "nothing moves in"),
        ({at - 10: TURNING[at] for at in range(10, 31)}, {}, "nothing moves in"),
        ({at // 2: TURNING[at] for at in range(0, 31, 2)}, {}, "nothing moves in"),
    ],
    ids=["shape", "length", "rate", "word", "far", "outside", "size", "first frame", "half rate"],
)
def test_tracks_that_contradict_their_video_are_refused(turning, tmp_path, boxes, stated, message):
    with pytest.raises(InputError, match=message):
        found(turning, sequence(tmp_path, [boxes], **stated))


def turned(path, frames, degrees, mirrored=False):
    return filmed(path, frames, prepare=lambda x: x.set_display_rotation(degrees, hflip=mirrored))


@pytest.mark.parametrize("stated", [{}, {"imWidth": 160, "imHeight": 120}], ids=["", "stated"])
@pytest.mark.parametrize(
    ("degrees", "mirrored", "way"),
    [(90, False, "up"), (-90, False, "down"), (180, False, "left"), (0, True, "left")],
)
def test_boxes_on_a_phones_unturned_frames_are_turned(tmp_path, degrees, mirrored, way, stated):
    video = turned(tmp_path / "video.mp4", drawn([RIGHT]), degrees, mirrored)
    assert found(video, sequence(tmp_path, [RIGHT], **stated)) == [(way, 0, 1)]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_boxes_on_a_phones_upright_frames_stay_even_if_it_pans(tmp_path, degrees):
    stored = np.rot90(drawn([RIGHT], pan=1), -degrees // 90, axes=(1, 2))
    video = turned(tmp_path / "video.mp4", stored, degrees)
    assert found(video, sequence(tmp_path, [RIGHT])) == [("right", 0, 1)]


def test_boxes_on_a_photos_unturned_pixels_are_turned(tmp_path):
    (frames := tmp_path / "img1").mkdir()
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    for number, frame in enumerate(drawn([RIGHT])):
        Image.fromarray(frame).save(frames / f"{number}.jpg", exif=exif)
    assert found(frames, sequence(tmp_path, [RIGHT], frameRate=10)) == [("down", 0, 10)]


def test_a_turn_that_nothing_settles_is_refused(tmp_path):
    video = turned(tmp_path / "video.mp4", 0 * drawn([]), 90)
    with pytest.raises(InputError, match="as they are shown, or before they are turned"):
        found(video, sequence(tmp_path, [RIGHT]))


@pytest.mark.parametrize(
    ("across", "stated"), [(1, {}), (0.5, {}), (0.5, {"imWidth": 80, "imHeight": 120})]
)
def test_boxes_on_wide_pixels_keep_the_direction_that_is_shown(tmp_path, across, stated):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    diagonal = walk((10, 20), (5, 5))
    stored = [cv2.resize(frame, (80, 120)) for frame in drawn([diagonal])]
    video = filmed(tmp_path / "video.mp4", stored, prepare=widen)
    file = sequence(tmp_path, [scaled(diagonal, across, 1)], **stated)
    assert found(video, file) == [("bottom-right", 0, 1)]


def test_a_thing_that_leaves_the_frame_is_followed_to_its_edge(tmp_path):
    leaving = walk((80, 50), (8, 0), frames=range(15))
    video = filmed(tmp_path / "video.mp4", drawn([leaving], 15))
    assert found(video, sequence(tmp_path, [leaving])) == [("right", 0, 0.8)]
