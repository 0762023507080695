"""Sound files that are stored in unusual ways give every frame, in order, however they are read."""

from random import Random

import numpy as np
import pytest
from support.videos import indices, painted, without_display_times, write

from motionlens import InputError, read_clip
from motionlens.datasets.clip_lists.finding import videos_in
from motionlens.video.clip import Clip
from motionlens.video.reading import every_frame, open_timeline

COUNT = 61
B_FRAMES = {
    "pyramid": {"options": {"x264-params": "b-adapt=0:scenecut=0"}},
    "open-gop": {"options": {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}},
    "sixteen": {"options": {"x264-params": "bframes=16:b-adapt=0:scenecut=0"}, "gop": 40},
    "hevc": {"codec": "libx265"},
    "mpeg4": {"codec": "mpeg4", "options": {"bf": "2"}},
}
CONTAINERS = {
    "mpeg2.mxf": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "h264.mxf": {},
    "mpeg2.vob": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg1.mpg": {"codec": "mpeg1video"},
    "h264.nut": {},
    "vp9.ivf": {"codec": "libvpx-vp9"},
    "raw.y4m": {"codec": "rawvideo"},
    "wmv.asf": {"codec": "wmv2"},
    "h264.f4v": {},
    "real.rm": {"codec": "rv20"},
    "mpeg2.wtv": {"codec": "mpeg2video"},
}


def assert_whole(file):
    times, frames = zip(*((time, read()) for time, read in every_frame(file)), strict=True)
    assert indices(Clip(np.stack(frames), times)) == list(range(COUNT))
    assert times == pytest.approx(np.arange(COUNT) / 25, abs=1e-3)
    wanted = [*range(COUNT)[::-1], *Random(0).sample(range(COUNT), 20)]
    with open_timeline(file) as video:
        found = np.stack([video.pixels(video.nearest(index / 25)) for index in wanted])
    assert indices(Clip(found, ())) == wanted
    assert indices(read_clip(file, 4, start=1, end=1.96)) == [25, 33, 41, 49]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("kind", B_FRAMES)
def test_b_frames_with_only_decoding_times_are_all_read_in_order(tmp_path, kind, suffix):
    sound = write(tmp_path / "sound.mp4", COUNT, **B_FRAMES[kind])
    assert_whole(without_display_times(sound, tmp_path / f"odd.{suffix}"))


@pytest.mark.parametrize("name", CONTAINERS)
def test_other_containers_are_found_and_read(tmp_path, name):
    file = write(tmp_path / name, COUNT, **CONTAINERS[name])
    assert videos_in(tmp_path, workers=1) == [file]
    assert_whole(file)


@pytest.mark.parametrize(("name", "codec"), [("tape.dv", "dvvideo"), ("news.gxf", "mpeg2video")])
def test_the_formats_of_standard_television_are_read(tmp_path, name, codec):
    frames = [np.full((576, 720, 3), 40 * index, np.uint8) for index in range(6)]
    clip = read_clip(write(tmp_path / name, frames, codec), 6)
    assert clip.frames.mean(axis=(1, 2, 3)) == pytest.approx(40 * np.arange(6), abs=4)


def test_a_stream_without_a_container_is_not_called_damaged(tmp_path):
    with pytest.raises(InputError, match="is not a video in a container that can be read"):
        read_clip(write(tmp_path / "bare.h264", [painted(0)] * 9))
