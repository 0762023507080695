"""Clip lists as people save them, and the questions that they become."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from motionlens import InputError
from motionlens.api.clips import check
from motionlens.core.example import by_scene
from motionlens.datasets.clip_lists import reading as clip_list
from motionlens.datasets.clip_lists.columns import read_columns
from motionlens.datasets.clip_lists.questions import examples_of
from motionlens.datasets.clip_lists.reading import ListedClip, read_clip_list
from motionlens.datasets.clips import load_clip
from motionlens.datasets.stand_ins.parts import walk
from motionlens.motion.tracks import motion_vectors
from motionlens.video.encode import write_video

CLEAN = """file,direction,start,end,x1,y1,x2,y2
films/Über.mp4,right,,,,,,
films/b.mp4,left,0.25,1.5,0,0.1,0.75,1
films/b.mp4,top-left,1.5,,,,,
"""
AS_SAVED = {
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";").replace("0.", "0,").replace("1.5", "1,500"),
    "tabs": CLEAN.replace(",", "\t"),
    "capitals": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , ").replace("top-left", "Up  left"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": f'sep=,\n"My clips, 2026"\n\n{CLEAN}',
    "quoted": "".join(", ".join(f'"{x}"' for x in row.split(",")) + "\n" for row in CLEAN.split()),
    "macOS": CLEAN.replace("Ü", "U\u0308"),
    "windows": CLEAN.replace("/", "\\"),
    "StartTime": CLEAN.replace("start,end", "StartTime,End Time (s)"),
    "from": CLEAN.replace("start,end", "from,to"),
    "duration": CLEAN.replace("end", "duration").replace("0.25,1.5", "0.25,1.25"),
    "xmin": CLEAN.replace("x1,y1,x2,y2", "xmin,y_min,X-max,ymax"),
    "clock": CLEAN.replace("1.5", "0:01.5").replace("0.25", "0.25 s"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_video(folder / "films/Über.mp4", walk("right"), fps=8)
    write_video(folder / "films/b.mp4", walk("left") + 20, fps=8)
    return folder


def listing(folder, text, encoding="utf-8"):
    (file := folder / "clips.csv").write_bytes(text.encode(encoding))
    return file


def test_a_clean_list_is_read_and_counted(folder):
    assert read_clip_list(file := listing(folder, CLEAN))[:2] == [
        ListedClip(folder / "films/Über.mp4", "right", None, None, None),
        ListedClip(folder / "films/b.mp4", "left", 0.25, 1.5, (0, 0.1, 0.75, 1)),
    ]
    assert check(file).summary == {"clips": 3, "directions": {"left": 1, "right": 1, "top-left": 1}}


@pytest.mark.parametrize(
    ("form", "encoding"),
    [*((x, "utf-8") for x in AS_SAVED), ("tabs", "utf-16"), ("semicolons", "cp1252")],
)
def test_a_list_as_people_save_it_equals_the_clean_one(folder, form, encoding):
    clean = read_clip_list(listing(folder, CLEAN))
    assert read_clip_list(listing(folder, AS_SAVED[form], encoding)) == clean


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_name_with_one_odd_sign_is_found_and_ignored_columns_are_named(folder, encoding, capsys):
    write_video(folder / "€5.mp4", walk("left"), fps=8)
    check(listing(folder, "file,direction,Object,notes\n€5.mp4,left,a bar,", encoding))
    assert "ignoring the column(s) 'notes'" in capsys.readouterr().err


def test_every_bad_row_is_reported_with_its_line(folder):
    (folder / "cut.mp4").write_bytes((folder / "films/b.mp4").read_bytes()[:500])
    (folder / "huge").mkdir()
    Image.new("1", (8193, 8192)).save(folder / "huge/1.png")
    rows = {
        "huge,left": "is over 67,108,864 pixels",
        "gone.mp4,left": "gone.mp4: is missing",
        "cut.mp4,left": "truncated",
        "films/b.mp4,left to right": "direction 'left to right' is unknown",
        ",left": "names no file",
        "films/b.mp4,left,2,1": "must be after start",
        "films/b.mp4,left,9": "past its end",
        "films/b.mp4,left,0,1500": "must be in seconds",
        "films/b.mp4,left,-1": "start '-1' must be a number",
        'films/b.mp4,left,"1,500"': "ambiguous; write 1500 or 1.500",
        "films/b.mp4,left,0.5,0.55": "one frame",
        "films/b.mp4,left,,,0,0,96,48": "as fractions",
        "films/b.mp4,left,,,0,0,0.001,1": "under two pixels",
        "films/b.mp4,left,,,0,0,1,1,0": "more cells",
        "films/über.mp4,left,0": "repeats the clip of line 2",
        f"{'x' * 300},left": "too long",
    }
    with pytest.raises(InputError, match=f"clips.csv: has {len(rows)} bad row") as caught:
        check(listing(folder, CLEAN + "\n".join(rows)))
    lines = str(caught.value).splitlines()[1:]
    for number, (line, cause) in enumerate(zip(lines, rows.values(), strict=True), start=5):
        assert line.startswith(f"  line {number}: ")
        assert cause in line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("video,label\na.mp4,left", "no header with the columns file, direction"),
        ("file,direction\n", "lists no clips"),
        ("file,direction,end,End\n", "two columns named end"),
        ("file,direction,crop\n", "'crop' meant as x1, y1"),
        ("file,direction,start_frame\n", "meant as start, in seconds"),
        ("file,direction,start,EndMs\n", "meant as end, in seconds"),
        ("file,direction,x,y,w,h\n", "'x' meant as x1, y1"),
        ("file,direction,left,top,width,height\n", "'left' meant as x1, y1"),
        ("file,direction,start,from\n", "two columns named start"),
        ("file,direction,duration\n", "a duration and no start"),
        ("file,direction,start,end,duration\nfilms/b.mp4,left,0,1,2", "its duration ends at 2 s"),
        ("file,direction,start,end,,\nfilms/b.mp4,left,0,5,1,5", "more cells"),
    ],
)
def test_a_list_that_cannot_be_meant_is_refused(folder, text, cause):
    with pytest.raises(InputError, match=cause):
        read_clip_list(listing(folder, text))


def test_too_many_rows_are_refused_before_any_video_is_looked_for(folder, monkeypatch):
    monkeypatch.setattr(clip_list, "_locate", None)
    with pytest.raises(InputError, match="has over 100,000 rows"):
        check(listing(folder, "file,direction\n" + "a.mp4,left\n" * 100_001))


def test_a_missing_files_folder_is_listed_once_however_many_rows_name_one(folder, monkeypatch):
    listed, real = [], os.listdir
    monkeypatch.setattr(clip_list, "_entries", lambda path: listed.append(real(path)) or {})
    with pytest.raises(InputError, match="has 50 bad"):
        check(listing(folder, "file,direction\n" + "".join(f"{x}.mp4,up\n" for x in range(50))))
    assert len(listed) == 1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text('films/b.mp4,;"\n\0 left09:e-', max_size=40))
def test_any_row_is_read_or_refused(folder, row):
    try:
        assert len(read_clip_list(listing(folder, f"{CLEAN}films/b.mp4,{row}"))) > 3
    except InputError as error:
        assert "clips.csv" in str(error)  # noqa: PT017 (either outcome will do)


def questions(clips, part):
    return examples_of(clips, part, frames=3)


def test_a_clip_is_asked_both_ways_and_its_track_goes_where_its_pixels_do(tmp_path):
    clips = [ListedClip(tmp_path / f"{x}.mp4", "left", 0.5, 1.5, None) for x in range(4)]
    for number, clip in enumerate(clips):
        write_video(clip.file, walk("left") // (number + 1), fps=8)
    asked = by_scene(questions(clips, "all"))[0]
    assert {x.task: x.answer for x in asked} == {
        "direction": "Left",
        "reversed": "Right",
        "one_frame": "Left",
        "shuffled_frames": "Left",
    }
    assert sorted(x.right_reply for x in asked) == [*"AAAABBBB"]
    for lesson in questions(clips, "training"):
        first, *_, last = load_clip(lesson.source).frames[:, 24, :, 0].argmin(axis=1)
        way = 1 if lesson.answer == "Right" else -1
        assert way * (last - first) > 0
        assert motion_vectors(lesson.track, (96, 48))[0].round().tolist() == [[way, 0]] * 2


@pytest.mark.parametrize(
    "names",
    [
        "t0,t1",
        "t1,t2",
        "start,duration_ms",
        "start,length",
        "start,to_frame",
        "start,num_frames",
        "first_frame,last_frame",
        "timestamps",
        "segment",
        "in,out",
        "left,top,width,height",
    ],
)
def test_a_column_that_may_be_a_span_or_a_crop_is_refused(names):
    with pytest.raises(InputError, match="meant as"):
        read_columns("clips.csv", names.split(","))


def test_other_columns_are_read_or_passed_over():
    others = ["held_out", "is_in_train", "top_speed", "first_name", "num_frames"]
    assert read_columns("clips.csv", others) == [None] * 5
    names = ["starting_time", "ending_time", "xtl", "ytl", "xbr", "ybr"]
    assert read_columns("clips.csv", names) == ["start", "end", "x1", "y1", "x2", "y2"]


KINDS = """File;Direction;Object;Start;End;Question;Options;Answer
films/Über.mp4;right;A Bar;;;;;
films/Über.mp4;Stationary;wall;;;;;
films/b.mp4;approaching;;;0,5;;;
films/b.mp4;Anti-clockwise;;1,2;1,5;;;
films/b.mp4;;;;;Does it {0} stop?;It stops | it goes on;B
"""


def test_a_list_may_name_objects_other_motions_and_its_own_questions(folder):
    clips = read_clip_list(file := listing(folder, KINDS))
    assert check(file).summary["directions"] == dict.fromkeys(
        ["right", "approaching", "counterclockwise", "own question", "still"], 1
    )
    asked = {}
    for x in examples_of(clips, "all", frames=3):
        asked.setdefault((x.question, *sorted(x.options)), {})[x.task] = x.answer
    controls = {"one_frame", "shuffled_frames"}
    bar, wall = (
        next(y for x, y in asked.items() if thing in x[0]) for thing in ("the bar", "the wall")
    )
    assert (bar["direction"], bar["reversed"], bar.keys() > controls) == ("Right", "Left", True)
    assert wall == {"direction": "Still", "reversed": "Still"}
    assert {key[1:] for key in asked if "the wall" in key[0]} == {("Left", "Right", "Still")}
    depth = asked["Is the object approaching or receding?", "Approaching", "Receding"]
    turn = asked["Which way does the object turn?", "Clockwise", "Counterclockwise"]
    assert (depth["reversed"], turn["reversed"]) == ("Receding", "Clockwise")
    own = asked["Does it {0} stop?", "It stops", "it goes on"]
    assert own == {"question": "it goes on"}


@pytest.mark.parametrize(
    ("row", "cause"),
    {
        "Why?,a|b,": "give either a direction, or else a question with options and an answer",
        "Why?,yes,yes": "must be 2 to 26 different ones",
        "Why?,Yes|yes,yes": "must be 2 to 26 different ones",
        "Why?,yes|no,maybe": "answer 'maybe' is none of its options",
        "Why?,A. walk|B. run,A": "none may have a letter",
        "Why?,walk|run|Both A and B,A": "or refer to another",
        "Why?,b|a,a": "answer 'a' is one option, and the letter of another",
    }.items(),
)
def test_a_bad_question_is_refused(folder, row, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_clip_list(listing(folder, f"file,question,options,answer\nfilms/b.mp4,{row}\n"))


def test_a_clip_may_have_a_row_for_each_question_but_not_two_answers_to_one(folder):
    rows = "file,direction,object\nfilms/b.mp4,left,car\nfilms/b.mp4,approaching,car\n"
    assert len(read_clip_list(listing(folder, rows))) == 2
    with pytest.raises(InputError, match="line 4: it repeats the clip of line 2"):
        read_clip_list(listing(folder, f"{rows}films/b.mp4,right,The Car"))
