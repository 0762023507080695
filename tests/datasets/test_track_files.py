"""`motionlens clips --tracks`: the formats and layouts that tools export."""

import json
import re
from pathlib import Path
from shutil import copy, make_archive

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import SAMPLES, needs_samples
from support.tracks import coco, cvat, drawn, filmed, mot, pictured, saved, seqinfo, walk

from motionlens import InputError
from motionlens.api.clips import find_clips
from motionlens.datasets.clip_lists.reading import read_clip_list
from motionlens.datasets.clip_lists.tracked import clips_by_tracks

THINGS = [walk((10, 10), (4, 0), (10, 10)), walk((130, 100), (0, -3), (10, 10))]
CLIPS = [("right", 0, 1, (0.012, 0.033, 0.425, 0.217)), ("up", 0, 1, (0.762, 0.533, 0.925, 0.967))]
DOUBLED = [{at: tuple(2 * x for x in box) for at, box in boxes.items()} for boxes in THINGS]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return filmed(tmp_path_factory.mktemp("videos") / "video.mp4", drawn(THINGS, 12))


@pytest.fixture
def read(video, tmp_path):
    def clips(name, text, encoding="utf-8"):
        source = video.parent if name.endswith(".json") else video
        return clips_by_tracks(source, saved(tmp_path / name, text, encoding))

    return clips


def spelled(separator, decimal=".", above=""):
    text = mot([{at: (x + 0.0, *rest) for at, (x, *rest) in each.items()} for each in THINGS])
    return above + text.replace(",", separator).replace(".", decimal).replace("\n", "\r\n\r\n")


def with_outside(text):
    gone = '<box frame="11" xtl="0" ytl="0" xbr="5" ybr="5" outside="1"/></track>'
    return '<?xml version="1.0" encoding="utf-8"?>' + text.replace("</track>", gone)


def as_polygons():
    tracks = (
        "".join(
            f'<polygon frame="{at}" points="{x},{y};{x + w},{y};{x},{y + h}"/>'
            for at, (x, y, w, h) in boxes.items()
        )
        for boxes in THINGS
    )
    return f"<annotations>{''.join(f'<track>{x}</track>' for x in tracks)}</annotations>"


def by_header():
    """As pandas saves a table, with its index first."""
    rows = (
        f"0,{number},{at + 1},{w},{h},{x},{y},0.8,a note"
        for number, boxes in enumerate([*THINGS, walk((10, 60), (4, 0))])
        for at, (x, y, w, h) in boxes.items()
    )
    text = "\n".join([",track_id,frame,bb_width,bb_height,bb_left,bb_top,visibility,notes", *rows])
    return re.sub(r"(?m)^(0,2,.*),0.8", r"\1,0", text)  # the third thing is hidden


TITLE = "My tracks\r\nFrame;ID;Left;Top;Width;Height\r\n"
FORMS = {
    "MOT": ("gt.txt", mot(THINGS), "utf-8", ""),
    "spaces": ("gt.TXT", spelled(" "), "utf-8-sig", ""),
    "semicolons": ("gt.csv", spelled(";", ",", TITLE), "cp1252", ""),
    "tabs": ("gt.tsv", spelled("\t"), "utf-16", ""),
    "another order": ("gt.csv", by_header(), "utf-8", ""),
    "frames from 0": ("gt.txt", mot(THINGS, first=0), "utf-8", ""),
    "a row without an id": ("gt.txt", mot(THINGS) + "3,-1,80,80,5,5,1,1,1\n", "utf-8", ""),
    "a tracker": ("out.txt", mot(THINGS, tails=["0.9,-1,-1,-1"] * 2), "utf-8", ""),
    "a detection's index": ("out.txt", mot(THINGS, tails=["0.9,0,0", "0.8,0,1"]), "utf-8", ""),
    "VisDrone": ("out.txt", mot(THINGS, tails=["1,4,0,0"] * 2), "utf-8", ""),
    "CVAT": ("a.xml", with_outside(cvat(DOUBLED, "", (320, 240), "The Car")), "utf-8-sig", "car"),
    "polygons": ("a.xml", as_polygons(), "utf-8", ""),
    "COCO": ("a.json", coco(THINGS).replace("track_id", "instance_id"), "utf-8-sig", "car"),
    "COCO from 1": ("a.json", coco(THINGS, lambda at: {"frame_id": at + 1}), "utf-8", "car"),
    "no suffix": ("a.json", coco(THINGS, name="video"), "utf-8", "car"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_cropped_clips(read, form):
    *file, thing = FORMS[form]
    assert [x[1:6] for x in read(*file)] == [(*clip, thing) for clip in CLIPS]


@pytest.mark.parametrize(
    ("delimiter", "group", "decimal"),
    [(",", ",", "."), (";", ".", ","), ("\t", ",", "."), (";", "\xa0", ","), (";", "'", ".")],
)
def test_grouped_thousands_are_one_number(read, tmp_path, delimiter, group, decimal):
    saved(tmp_path / "seqinfo.ini", seqinfo(imWidth=16000, imHeight=12000))

    def cell(number):
        return f'"{number:,}"'.translate({ord(","): group, ord("."): decimal})

    rows = (
        [at + 1, number, 100.0 * x, 100 * y, 100 * w, 100 * h]
        for number, boxes in enumerate(THINGS)
        for at, (x, y, w, h) in boxes.items()
    )
    text = "\n".join(delimiter.join(map(cell, row)) for row in rows)
    assert [x[1:5] for x in read("gt.csv", text)] == CLIPS


@settings(derandomize=True, max_examples=200)
@given(st.integers(-(10**7), 10**7), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_back_however_it_is_grouped(digits, places, marks):
    from motionlens.datasets.clip_lists.track_files.number_cells import plain_number

    number = digits / 10**places
    cell = f"{number:,.{places}f}".translate(str.maketrans(",.", marks))
    assert float(plain_number(cell, {marks[1]}, "")) == number


@pytest.mark.parametrize("tracks", ["seq", "seq/gt/gt.txt", "results.txt"])
@pytest.mark.parametrize("source", ["seq", "seq/img1"])
def test_a_sequence_of_mot_is_read_with_its_stated_size_and_rate(tmp_path, source, tracks):
    frames = pictured(tmp_path / "seq/img1", drawn(THINGS))  # which would last 0.4 s at 25
    saved(tmp_path / "seq/seqinfo.ini", seqinfo(frameRate=10, imWidth=320, imHeight=240))
    for name in "seq/gt/gt.txt", "results.txt":
        saved(tmp_path / name, mot(DOUBLED))
    clips = clips_by_tracks(tmp_path / source, tmp_path / tracks)
    assert [x[:5] for x in clips] == [(frames, way, 0, 10, crop) for way, *_, crop in CLIPS]


def test_a_folder_of_sequences_is_read_whole_and_those_without_a_clip_are_named(tmp_path, capsys):
    for name, things in {"a": THINGS, "b": [walk((50, 50), (0, 0))]}.items():
        pictured(tmp_path / name / "img1", drawn(things))
        saved(tmp_path / name / "gt/gt.txt", mot(things))
        saved(tmp_path / name / "seqinfo.ini", seqinfo(frameRate=10))
    (tmp_path / "latest").symlink_to("a")
    assert [x.file.parent.name for x in clips_by_tracks(tmp_path, tmp_path)] == ["a", "a"]
    assert f"no clip in {tmp_path / 'b/img1'}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "members",
    [
        {"annotations.xml": cvat(THINGS)},
        {"task/annotations.xml": cvat(THINGS), "__MACOSX/task/._annotations.xml": ""},
        {"gt/gt.txt": mot(THINGS, tails=["1,2,1.0"] * 2), "gt/labels.txt": "person\ncar\n"},
    ],
    ids=["for video", "zipped again", "MOT"],
)
def test_cvats_zip_is_read(video, tmp_path, members):
    for name, text in members.items():
        saved(tmp_path / "export" / name, text)
    archive = Path(make_archive(tmp_path / "export", "zip", tmp_path / "export"))
    assert [x[1:6] for x in clips_by_tracks(video, archive)] == [(*x, "car") for x in CLIPS]


def test_the_command_writes_the_clips_as_a_list_that_reads_back(video, tmp_path):
    find_clips(video, saved(tmp_path / "gt.txt", mot(THINGS)), tmp_path / "clips.csv")
    listed = read_clip_list(tmp_path / "clips.csv", opening=1)
    assert [(x.direction, x.start or 0, x.end, x.crop) for x in listed] == CLIPS


def test_a_fault_in_a_zip_is_named_by_its_member(video, tmp_path):
    saved(tmp_path / "export/annotations.xml", "<annotations>")
    archive = Path(make_archive(tmp_path / "export", "zip", tmp_path / "export"))
    with pytest.raises(InputError, match=r"export\.zip/annotations\.xml: is not XML"):
        clips_by_tracks(video, archive)


@pytest.mark.parametrize("kept", [range(91), range(0, 91, 30)], ids=["all", "labelled"])
def test_taos_boxes_thirty_frames_apart_give_a_clip(tmp_path, kept):
    thing = walk((0, 50), (1, 0), frames=range(91))
    names = [at + 1 for at in kept]
    pictured(tmp_path / "train/v", drawn([thing], 91)[list(kept)], names, "frame{:04}.png")

    def image(at):
        return {"frame_index": at, "frame_id": at // 30 - 1, "file_name": f"frame{at + 1:04}.jpg"}

    person = {"name": "baby", "synset": "person.n.01"}
    text = coco([{at: thing[at] for at in (30, 60, 90)}], image, person, name="train/v")
    (clip,) = clips_by_tracks(tmp_path, saved(tmp_path / "tao.json", text))
    assert clip[1:6] == ("right", kept.index(30), kept.index(90), None, "person")


@needs_samples
def test_taos_own_file_is_read(tmp_path):
    file = Path(copy(Path(SAMPLES, "tracks/tao.json"), tmp_path))
    folder = tmp_path / json.loads(file.read_text())["videos"][0]["name"]
    pictured(folder, np.zeros((31, 48, 64, 3), np.uint8), range(391, 422), "frame{:04}.jpg")
    # Over its two frames the person goes too short a way, and the other thing between two names.
    with pytest.raises(InputError, match="no track goes a tenth of the frame"):
        clips_by_tracks(tmp_path, file)
    document = json.loads(file.read_text())
    document["annotations"][2]["bbox"] = [356, 97, 150, 301]  # the person's second box
    document["annotations"] = document["annotations"][::2]  # without the thing that crosses it
    (clip,) = clips_by_tracks(tmp_path, saved(tmp_path / "moved.json", json.dumps(document)))
    assert clip[1:4] == ("right", 0, 30)


LABEL_STUDIO = [{"id": 1, "data": {"video": "a.mp4"}, "annotations": [{"result": []}]}]
YOUTUBE_VIS = {"videos": [{"id": 1, "file_names": []}], "annotations": [{"bboxes": [None]}]}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("gt.txt", "1,-1,5,5,9,9", r"gt\.txt: has detections and no tracks"),
        ("gt.txt", "1,-2,5,5,9,9", r"gt\.txt: line 1: id"),
        ("gt.txt", "1,1,5,5,9,9\n-1,1,5,5,9,9", "line 2: frame"),
        ("gt.txt", "1,1,5,5,9", "line 1: height"),
        ("gt.txt", "1,1,5,5,9,9\n1,1,6,5,9,9", "line 2: its track has another box"),
        ("gt.txt", "99,1,5,5,9,9", "a box in frame 99, and .* has 12"),
        ("gt.txt", "1," * 600, "over 1000 characters"),
        ("gt.txt", "1,1,0.5,0.5,0.1,0.1", "fractions of the frame"),
        ("gt.txt", '1,1,"1,012",5,9,9', "line 1: 1,012 is ambiguous; write 1012 or 1.012"),
        ("gt.txt", "1,1,1,012.5,5,9,9", "line 1: a comma seems to split the number 1,012"),
        ("gt.txt", "1,1,999,5,9,9\n2,1,1,112,5,9,9", "line 2: a comma seems to split"),
        ("gt.csv", "frame,id,x1,y1,x2,y2\n1,1,5,5,9,9", "MOT's columns are"),
        ("gt.csv", "frame,id,cx,cy,w,h\n1,2,5,5,9,9", "MOT's columns are"),
        ("a.xml", "<annotations><image/></annotations>", "has no track of boxes"),
        ("a.xml", "<annotations>", "is not XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "has a DOCTYPE"),
        ("a.zip", "no archive", "cannot be read as a zip archive"),
        ("a.json", '{"images": [], "annotations": []}', "is COCO for pictures, without `videos`"),
        ("a.json", json.dumps(LABEL_STUDIO), "is Label Studio's JSON"),
        ("a.json", json.dumps([{"annotation_id": 1, "box": []}]), "is Label Studio's JSON"),
        ("a.json", json.dumps(YOUTUBE_VIS), "is YouTube-VIS's JSON"),
        ("a.json", coco(THINGS, name="gone.mp4"), r"gone\.mp4, which is missing"),
        ("a.pkl", "", "must end in"),
    ],
    ids=lambda value: value[:16],
)
def test_a_faulty_file_of_tracks_is_named_with_its_fault(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)
