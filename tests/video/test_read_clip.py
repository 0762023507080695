import errno
import platform
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from math import inf

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.videos import indices, painted, trim, write

from motionlens import InputError, read_clip
from motionlens.core.example import ClipSource
from motionlens.datasets.clips import load_ends
from motionlens.video import with_pyav
from motionlens.video.reading import open_timeline
from motionlens.video.with_pyav import VideoFile

FORMATS = {
    "h264.mp4": {},
    "h264.mov": {},
    "h264.mkv": {},
    "h264.avi": {},
    "h264.ts": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:b-adapt=0"}},
    "10-bit.mp4": {"pixels": "yuv420p10le"},
    "fragments.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "no-index.mkv": {"muxer": {"live": "1"}},
    "hevc.mp4": {"codec": "libx265"},
    "hevc.ts": {"codec": "libx265"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "av1.mkv": {"codec": "libsvtav1"},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "animated.gif": {"codec": "gif", "pixels": "rgb8"},
}
EVENLY = [0, 9, 17, 26, 34, 43, 51, 60]  # of 61 frames
needs_decord = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="decord has no build here",
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder: with signs")
    with ThreadPoolExecutor(1) as pool:  # as root, SVT-AV1 leaves its caller at real-time priority
        jobs = {name: pool.submit(write, folder / name, 61, **how) for name, how in FORMATS.items()}
    return {name: job.result() for name, job in jobs.items()}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_frames_and_times(files, name):
    clip = read_clip(files[name])
    assert (clip.frames.dtype, clip.frames.shape) == (np.uint8, (8, 48, 128, 3))
    assert indices(clip) == EVENLY
    assert clip.times == pytest.approx([index / 25 for index in EVENLY], abs=1e-3)
    assert indices(read_clip(files[name], 4, start=1, end=1.96)) == [25, 33, 41, 49]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(list(FORMATS)), st.lists(st.integers(0, 60), min_size=1, max_size=5))
def test_any_frames_can_be_looked_up_in_any_order(files, name, wanted):
    with open_timeline(files[name]) as video:
        found = [video.nearest(index / 25) for index in wanted]
        pixels = np.stack([video.pixels(frame) for frame in found])
    assert (
        np.abs(pixels - np.stack(list(map(painted, wanted)), dtype=int)).mean(axis=(1, 2, 3)).max()
        < 12
    )
    assert [frame.time for frame in found] == pytest.approx([x / 25 for x in wanted], abs=1e-3)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_variable_rate_is_sampled_evenly_in_time(tmp_path, suffix):
    times = np.cumsum([0, *np.random.default_rng(0).choice([0.02, 0.04, 0.3], 79)]).tolist()
    file = write(tmp_path / f"vfr{suffix}", 80, times=[time + 3 for time in times])
    nearest = [int(np.abs(np.array(times) - x).argmin()) for x in np.linspace(0, times[-1], 8)]
    clip = read_clip(file)
    assert indices(clip) == nearest
    assert clip.times == pytest.approx([times[index] for index in nearest], abs=1e-3)
    for index in 79, 3, 41, 41, 0:
        assert indices(read_clip(file, 1, start=times[index])) == [index]


@pytest.mark.parametrize("name", ["short.mp4", "short.avi", "short.mkv"])
def test_too_few_frames_are_repeated(tmp_path, name):
    assert indices(read_clip(write(tmp_path / name, 1), 3)) == [0, 0, 0]
    assert indices(read_clip(write(tmp_path / name, 3), 8)) == [0, 0, 1, 1, 1, 1, 2, 2]


def test_a_span_between_two_frames_gives_the_one_on_the_screen(files):
    assert indices(read_clip(files["h264.mp4"], 2, start=0.05, end=0.07)) == [1, 1]
    assert indices(read_clip(files["h264.mp4"], 2, start=2, end=99)) == [50, 60]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_or_mirrored_file_is_shown_upright(tmp_path, degrees, mirrored):
    shown = np.zeros((2, 32, 64, 3), np.uint8)
    shown[0, :8, :8] = shown[1, :8, -8:] = 255  # a dot moves right along the top
    stored = np.rot90(shown[:, :, ::-1] if mirrored else shown, -degrees // 90, axes=(1, 2))
    file = write(
        tmp_path / "phone.mp4",
        list(stored),
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    assert np.array_equal(read_clip(file, 2).frames > 127, shown > 127)


def test_wide_pixels_are_stretched(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert read_clip(write(tmp_path / "dv.mp4", 2, prepare=widen)).frame_size == (256, 48)


@pytest.mark.parametrize("full_range", [False, True])
def test_colours_follow_the_files_matrix_and_range(tmp_path, full_range):
    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = 1, 1 + full_range

    green = np.full((32, 32, 3), (30, 200, 60), np.uint8)
    convert = {"dst_colorspace": "ITU709", "dst_color_range": 1 + full_range}
    file = write(tmp_path / "hd.mp4", [green], prepare=tag, convert=convert)
    assert np.abs(read_clip(file, 1).frames - green.astype(int)).max() <= 3


@pytest.mark.parametrize("declared", [0, 20, 500])
def test_a_wrong_count_in_the_header_changes_nothing(files, tmp_path, declared):
    data = bytearray(files["mpeg4.avi"].read_bytes())
    for chunk, offset in (b"avih", 24), (b"strh", 40):
        struct.pack_into("<I", data, data.index(chunk) + offset, declared)
    (file := tmp_path / "wrong.avi").write_bytes(data)
    with av.open(file) as container:
        assert container.streams.video[0].frames == declared
    assert indices(read_clip(file)) == EVENLY


def test_sound_that_outlasts_the_pictures_is_no_truncation(tmp_path):
    def add_sound(stream):
        sound = stream.container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 40_000), "f"), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux([*sound.encode(silence), *sound.encode()])

    for name in "talk.mp4", "talk.mkv":
        assert indices(read_clip(write(tmp_path / name, 61, prepare=add_sound))) == EVENLY


@pytest.mark.parametrize("name", ["long.mp4", "long.mkv", "long.ts", "long.avi"])
def test_a_long_video_is_not_decoded_whole(tmp_path, monkeypatch, name):
    file = write(tmp_path / name, 3000, options={"preset": "ultrafast"}, gop=25)
    decode, decoded = VideoFile._decode, []

    def counting(self, packets):
        for frame in decode(self, packets):
            decoded.append(frame.time)
            yield frame

    monkeypatch.setattr(VideoFile, "_decode", counting)
    assert indices(read_clip(file)) == np.linspace(0, 2999, 8).round().tolist()
    assert len(decoded) <= 8 * 2 * 25


def test_a_folder_of_frames_is_read_in_the_order_of_their_numbers(tmp_path):
    for index in range(12):
        Image.fromarray(painted(index)).save(tmp_path / f"Frame{index + 1}.PNG")
    (tmp_path / "._Frame1.PNG").write_bytes(b"left by macOS")
    clip = read_clip(tmp_path, 4, start=2 / 3, fps=3)
    assert indices(clip) == [2, 5, 8, 11]
    assert clip.times == pytest.approx([2 / 3, 5 / 3, 8 / 3, 11 / 3])
    Image.new("RGB", (4, 4)).save(tmp_path / "Frame13.png")
    with pytest.raises(InputError, match="not all of one size"):
        read_clip(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["0.0", "0.25", "0.5", "0.75", "1"],
        ["t=9.5s", "t=10.25s"],
        ["1.1", "1.2", "1.10"],
        ["cam2.0", "cam2.4", "cam2.8", "cam2.12"],
        ["t0.0", "t0.05", "t0.1", "t0.15"],
        ["0.05", "0.25", "0.5"],
    ],
)
def test_frames_that_are_named_by_their_times_are_read_in_order(tmp_path, names):
    for index, name in enumerate(names):
        Image.fromarray(painted(index)).save(tmp_path / f"{name}.png")
    assert indices(read_clip(tmp_path, len(names))) == list(range(len(names)))
    Image.fromarray(painted(0)).save(tmp_path / f"{names[0]}.bmp")
    with pytest.raises(InputError, match="have the same number"):
        read_clip(tmp_path)


@needs_decord
@pytest.mark.parametrize(
    "name", ["h264.mp4", "h264.mkv", "hevc.mp4", "vp9.webm", "h264.avi", "mpeg4.avi"]
)
def test_decord_gives_the_same_frames(files, name):
    ours, theirs = read_clip(files[name]), read_clip(files[name], decoder="decord")
    assert np.abs(ours.frames - theirs.frames.astype(int)).max() <= 3
    assert theirs.times == pytest.approx(ours.times, abs=1e-3)


@needs_decord
def test_what_decord_cannot_show_is_refused_and_not_passed_to_pyav(files, tmp_path):
    def mirror(stream):
        stream.set_display_rotation(0, hflip=True)

    selfie = write(tmp_path / "selfie.mp4", 3, prepare=mirror)
    for file in files["animated.gif"], files["h264.ts"], selfie:
        with pytest.raises(InputError, match="use pyav"):
            read_clip(file, decoder="decord")


@pytest.mark.parametrize("decoder", ["pyav", pytest.param("decord", marks=needs_decord)])
@pytest.mark.parametrize("name", ["index-last.mp4", "a.mp4", "a.mkv", "a.avi", "a.gif"])
def test_a_truncated_file_is_named(tmp_path, name, decoder):
    noise = list(np.random.default_rng(0).integers(256, size=(50, 32, 32, 3), dtype=np.uint8))
    how = {"a.mp4": {"muxer": {"movflags": "faststart"}}, "a.gif": FORMATS["animated.gif"]}
    file = write(tmp_path / name, noise, **how.get(name, {}))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 5])
    with pytest.raises(InputError, match=f"{name}: is truncated"):
        read_clip(file, decoder=decoder)


@pytest.mark.parametrize("decoder", ["pyav", pytest.param("decord", marks=needs_decord)])
@pytest.mark.parametrize(
    ("first", "count"), [(80, 20), (0, 50), (25, 50), (13, 37), (60, 15), (3, 96)]
)
def test_a_lossless_trim_gives_the_frames_that_it_plays(tmp_path, first, count, decoder):
    file = write(tmp_path / "a.mp4", 100, gop=25, options={"sc_threshold": "0"})
    clip = read_clip(trim(file, first / 25, count / 25), count, decoder=decoder)
    assert indices(clip) == list(range(first, first + count))
    assert clip.times == pytest.approx(np.arange(count) / 25, abs=1e-3)


@pytest.mark.parametrize(
    "clocks",
    [(0, 0), (0, 1), (0, 500), (500, 0, 0), (2**33 / 90_000 - 0.7,), (2**33 / 90_000 - 2, 50)],
)
def test_joined_streams_and_a_clock_that_wraps_play_evenly(tmp_path, clocks):
    with (file := tmp_path / "joined, whole.ts").open("wb") as joined:
        for number, clock in enumerate(clocks):
            frames = [painted(50 * number + index) for index in range(50)]
            part = write(tmp_path / "part.ts", frames, times=list(clock + np.arange(50) / 25))
            joined.write(part.read_bytes())
    count = 50 * len(clocks)
    assert indices(read_clip(file, count)) == list(range(count))
    assert indices(read_clip(file, 2, start=1.6, end=2 * len(clocks) - 0.4)) == [40, count - 10]
    assert load_ends(ClipSource.of_video(file, 2)).times == pytest.approx([0, (count - 1) / 25])


@pytest.mark.parametrize("name", ["a.webp", "a.PNG"])
def test_an_animated_picture_is_a_video(tmp_path, name):
    first, *others = (Image.fromarray(painted(index)) for index in range(10))
    first.save(tmp_path / name, save_all=True, append_images=others, duration=50, lossless=True)
    clip = read_clip(tmp_path / name, 4)
    assert (indices(clip), clip.times) == ([0, 3, 6, 9], (0, 0.15, 0.3, 0.45))
    first.save(tmp_path / name)
    with pytest.raises(InputError, match="is a still picture"):
        read_clip(tmp_path / name)


@pytest.mark.parametrize("filling", [b"\0", b"\xff"])
@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "hevc.mp4", "vp9.webm"])
def test_a_damaged_packet_is_found_before_a_job_meets_it(files, tmp_path, name, filling):
    with av.open(files[name]) as container:
        packet = list(container.demux())[31]
        data, blank = bytearray(files[name].read_bytes()), filling * packet.size
        at = data.index(bytes(packet), packet.pos)
    data[at : at + len(blank)] = blank
    (file := tmp_path / name).write_bytes(data)
    for read in lambda: read_clip(file, 61), lambda: load_ends(ClipSource.of_video(file, 2)):
        with pytest.raises(InputError, match="damaged near 1"):
            read()
    load_ends(ClipSource.of_video(file, 2, end=0.3))


@pytest.mark.parametrize("name", FORMATS)
def test_a_whole_file_passes_the_check(files, name):
    for span in {}, {"start": 1.1, "end": 1.9}:
        assert len(load_ends(ClipSource.of_video(files[name], 2, **span)).frames) == 2


def test_an_oversized_frame_and_a_lack_of_memory_are_called_so(files, monkeypatch):
    monkeypatch.setattr(with_pyav, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="its frames are over 1,000 pixels"):
        read_clip(files["h264.mp4"])
    monkeypatch.setattr(av, "open", lambda *_, **__: av.error.err_check(-errno.ENOMEM))
    with pytest.raises(MemoryError, match=r"h264\.mp4: there is not enough memory"):
        read_clip(files["h264.mp4"])


def test_what_is_no_video_is_named(files, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("FFmpeg would play this as ANSI art.\n" * 100)
    (tmp_path / "h264.ts").write_bytes(files["h264.ts"].read_bytes())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile h264.ts\n")
    (tmp_path / "folder").mkdir()
    causes = {"empty.mp4": "is empty", "gone.mp4": "is missing", "folder": "holds no frame"}
    for name, cause in (causes | dict.fromkeys(["notes.txt", "list.mp4"], ".*not a video")).items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_clip(tmp_path / name)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frames": 0}, "frames must be from 1"),
        ({"frames": 10**9}, "frames must be from 1"),
        ({"start": -1}, "start must be a time"),
        ({"end": inf}, "end must be a time"),
        ({"start": "0:01"}, "start must be a time"),
        ({"start": 2, "end": 1}, "is before start"),
        ({"start": 3}, r"past its end \(2.44 s\)"),
        ({"decoder": "opencv"}, "accepted: pyav, decord"),
    ],
)
def test_bad_arguments_are_refused(files, arguments, cause):
    with pytest.raises(InputError, match=cause):
        read_clip(files["h264.mp4"], **arguments)


TWO_EPOCHS = """
import sys
from torch.utils.data import DataLoader
from motionlens import read_clip

for decoder in sys.argv[2:]:
    def frames(files):
        return read_clip(files[0], decoder=decoder).frames.tobytes()

    first = frames(files := [sys.argv[1]] * 4)
    workers = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
    loader = DataLoader(files, collate_fn=frames, **workers)
    print(sum(clip == first for _ in range(2) for clip in loader))
"""


@needs_decord
def test_workers_that_are_forked_after_a_read_do_not_hang(files):
    command = [sys.executable, "-c", TWO_EPOCHS, files["h264.mp4"], "pyav", "decord"]
    assert subprocess.check_output(command, text=True).split() == ["8", "8"]
