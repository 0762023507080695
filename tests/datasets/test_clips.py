"""Loading a clip holds one large frame at a time, and reads shared footage once."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from motionlens import read_clip
from motionlens.core.example import ClipSource
from motionlens.core.files import OutputFile
from motionlens.datasets import clips
from motionlens.datasets.clip_lists.review import write_page
from motionlens.datasets.clips import ClipLoader, load_clip, load_flow
from motionlens.video.clip import Clip
from motionlens.video.encode import write_video

HEIGHT, WIDTH = 720, 1280


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    frames = np.full((12, HEIGHT, WIDTH, 3), 40, np.uint8)
    for number, frame in enumerate(frames):
        frame[200:400, 100 + 40 * number : 300 + 40 * number] = 250, 120, 0
    write_video(file := tmp_path_factory.mktemp("large") / "box.mp4", frames, fps=8)
    return file


def test_editing_each_frame_equals_editing_the_whole_clip(video):
    crop, order = (0.1, 0.2, 0.7, 0.9), (3, 1, 1)
    edits = {"crop": crop, "pixels": 5000, "origin": 0.5, "mirrored": "x"}
    loaded = load_clip(replace(ClipSource.of_video(video, 4, start=0.25, **edits), order=order))
    whole = read_clip(video, 4, start=0.25).reordered(order).cropped(crop)
    assert np.array_equal(loaded.frames, Clip(whole.frames[:, :, ::-1], ()).shrunk(5000).frames)
    assert loaded.times == tuple(max(0, time - 0.5) for time in whole.times)


def test_a_preview_holds_a_few_large_frames_and_not_all_twelve(video, tmp_path):
    (listing := tmp_path / "clips.csv").write_text(f"file,direction\n{video},right")
    write_page(OutputFile(tmp_path / "first.html"), listing)  # so that imports do not count
    tracemalloc.start()
    try:
        write_page(OutputFile(tmp_path / "page.html"), listing)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6 * HEIGHT * WIDTH * 3


def test_clips_that_differ_in_order_alone_are_read_once(video, monkeypatch):
    source = ClipSource.of_video(video, 3, pixels=5000)
    sources = [source, replace(source, order=(2, 1, 0)), replace(source, order=(1, 1, 1))]
    sources.append(replace(source, edges="coloured"))
    alone = [(load_clip(x), load_flow(x)) for x in sources]
    readings = []

    def counting(read):
        return lambda *arguments, **named: readings.append(read) or read(*arguments, **named)

    monkeypatch.setattr(clips, "read_frames", counting(clips.read_frames))
    monkeypatch.setattr(clips, "read_film", counting(clips.read_film))
    loader = ClipLoader()
    for each, (clip, flow) in zip(sources, alone, strict=True):
        assert np.array_equal(loader.clip(each).frames, clip.frames)
        assert np.array_equal(loader.flow(each), flow)
    assert len(readings) == 2  # one for the frames, and one for the flow
