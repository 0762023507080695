"""No footage that a model was trained on counts towards its held-out accuracy."""

import json
import os
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from support.commands import as_json

from motionlens import InputError
from motionlens.datasets.clip_lists.questions import examples_of
from motionlens.datasets.clip_lists.reading import read_clip_list
from motionlens.video.encode import write_video

FPS, SECONDS = 10, 4


def shot(number):
    """A square that crosses a ground of its own to the right."""
    colour = 255 * np.array([number & 1, number >> 1 & 1, number >> 2 & 1]) * 0.6
    frames = np.zeros((FPS * SECONDS, 48, 96, 3), np.uint8) + colour.astype(np.uint8)
    for at, frame in enumerate(frames):
        frame[14:34, 2 * at : 2 * at + 16] = 255
    return frames


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path):
    with chdir(tmp_path):
        yield


def listing(rows, name="clips.csv"):
    lines = (f"{file},right,{start},{end}\n" for file, start, end in rows)
    Path(name).write_text("".join(["file,direction,start,end\n", *lines]))
    return name


def copies(number, folder):
    write_video(folder / f"{number}.mp4", shot(number), FPS)
    shutil.copyfile(f"{number}.mp4", f"copy {number}.mp4")
    os.link(f"{number}.mp4", f"link {number}.mp4")
    return [(f"{kind}{number}.mp4", "", "") for kind in ("", "copy ", "link ")]


def other_encodings(number, folder):
    for suffix in "mp4", "webm":
        write_video(folder / f"{number}.{suffix}", shot(number), FPS)
    return [(f"{number}.{suffix}", "", "") for suffix in ("mp4", "webm")]


def adjacent_spans(number, folder):
    write_video(folder / f"{number}.mp4", shot(number), FPS)
    return [(f"{number}.mp4", 0, 1.99), (f"{number}.mp4", 2, 3.99)]


def adjacent_files(number, folder):
    for half, frames in enumerate(np.split(shot(number), 2)):
        write_video(folder / f"{half} {number}.mp4", frames, FPS)
    return [(f"{half} {number}.mp4", "", "") for half in (0, 1)]


def an_excerpt(number, folder):
    write_video(folder / f"{number}.mp4", shot(number), FPS)
    write_video(folder / f"excerpt {number}.mp4", shot(number)[10:30], FPS)
    return [(f"{kind}{number}.mp4", "", "") for kind in ("", "excerpt ")]


def distant_spans_of_one_film(number, folder):
    if not number:
        write_video(folder / "film.mp4", np.concatenate(list(map(shot, range(8)))), FPS)
    return [("film.mp4", SECONDS * number + x, SECONDS * number + x + 0.6) for x in (0.5, 2.8)]


def spans_of_a_scene_detector(number, folder):
    distant_spans_of_one_film(number, folder)
    return [("film.mp4", SECONDS * number, SECONDS * number + 3.95)]


def spans_of_a_pan(number, folder):
    ground = np.random.default_rng(number).integers(256, size=(6, 24, 3), dtype=np.uint8)
    ground = ground.repeat(8, axis=0).repeat(8, axis=1)
    write_video(folder / f"{number}.mp4", [ground[:, x : x + 96] for x in range(96)], 25)
    return [(f"{number}.mp4", 0, 0.5), (f"{number}.mp4", 3, 3.5)]


@pytest.mark.parametrize(
    "rows_of",
    [
        spans_of_a_scene_detector,
        spans_of_a_pan,
        an_excerpt,
        copies,
        other_encodings,
        adjacent_spans,
        adjacent_files,
        distant_spans_of_one_film,
    ],
)
def test_a_shot_is_never_on_both_sides_of_the_split(tmp_path, rows_of):
    rows = {row: number for number in range(8) for row in rows_of(number, tmp_path)}
    shots = {(file, start or None): number for (file, start, _), number in rows.items()}
    clips = read_clip_list(tmp_path / listing(rows))

    def shots_in(part, seed):
        sources = (json.loads(x.source.locator) for x in examples_of(clips, part, 2, seed=seed))
        return {shots[Path(x["path"]).name, x["start"]] for x in sources}

    for seed in range(3):
        tested, trained = shots_in("held_out", seed), shots_in("training", seed)
        assert (len(tested), len(trained), tested & trained) == (2, 6, set())
    order = [x.clip for x in examples_of(clips, "training", 2)]
    assert order != sorted(order, key=lambda clip: int(clip.split("-")[1]))


def test_a_list_of_one_shot_can_be_evaluated_on_and_cannot_be_split(tmp_path):
    write_video(tmp_path / "a.mp4", shot(1), FPS)
    name = listing(("a.mp4", x, x + 0.4) for x in range(4))
    assert as_json("evaluate", "tiny_smolvlm", "--clips", name)["cells"][0]["scenes"] > 1
    with pytest.raises(InputError, match="has 1 shot"):
        as_json("repair", "tiny_smolvlm", "--clips", name)


@pytest.mark.parametrize("merge", [[], ["--merge"]])
def test_evaluate_sets_apart_what_a_repair_was_trained_on(tmp_path, merge):
    rows = [row for number in range(7) for row in adjacent_spans(number, tmp_path)]
    repair = ["repair", "tiny_smolvlm", "--method=tuning", "--epochs=1", *merge]
    after = as_json(*repair, "--clips", listing(rows[::2]))
    (tmp_path / "clips.csv").touch()
    assert as_json(*repair, "--clips", "clips.csv") == after

    for number in range(7):  # under other names or encoded again, and the other half of each
        Path(f"{number}.mp4").rename(f"moved {number}.mp4")
        if merge:
            write_video(tmp_path / f"moved {number}.mp4", shot(number) | 1, FPS)
    others = listing([(f"moved {x}", *span) for x, *span in rows[1::2]], "others.csv")
    printed = as_json("evaluate", "repaired", "--clips", others)
    scenes = {cell["column"]: cell["scenes"] for cell in printed["cells"]}
    assert (scenes["Direction"], scenes["Shots that it was trained on"]) == (2, 5)
    assert any("5 of these 7 scenes" in note for note in printed["notes"])
