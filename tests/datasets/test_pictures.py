"""Users' photo folders and COCO files."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

from motionlens import InputError
from motionlens.core.options import Options
from motionlens.datasets.coco import read_cutouts
from motionlens.datasets.packaged import packaged_cutouts, packaged_photos
from motionlens.datasets.photos import read_photos
from motionlens.settings.pictures import Cutouts
from motionlens.stages.pictures import StoreCutouts
from motionlens.synth.media import read_pictures, store_pictures

PHOTO = np.random.default_rng(0).integers(256, size=(80, 100, 3), dtype=np.uint8)
MASK = np.zeros((80, 100), dtype=np.uint8, order="F")
MASK[10:50, 20:80] = 1

# Runs go down the columns, and begin with the background.
RUNS = [20 * 80 + 10, *[40, 40] * 59, 40, 30 + 20 * 80]
OUTLINES = {
    "polygon": [[20, 10, 80, 10, 80, 50, 20, 50]],
    "two polygons": [[20, 10, 50, 10, 50, 50, 20, 50], [50, 10, 80, 10, 80, 50, 50, 50]],
    "run lengths": {"size": [80, 100], "counts": RUNS},
    "compressed": {"size": [80, 100], "counts": rle.encode(MASK)["counts"].decode()},
}


@pytest.fixture
def coco(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "photo.png")

    def write(*annotations, **image):
        usual = {"id": 7, "image_id": 1, "category_id": 3, "segmentation": OUTLINES["polygon"]}
        instances = {
            "images": [{"id": 1, "file_name": "photo.png", "width": 100, "height": 80} | image],
            "annotations": [usual | annotation for annotation in annotations],
            "categories": [{"id": 3, "name": "kite"}, {"id": 4, "name": "dog"}],
        }
        (tmp_path / "instances.json").write_text(json.dumps(instances))
        return tmp_path / "instances.json", tmp_path

    return write


@pytest.mark.parametrize("kind", OUTLINES)
def test_every_kind_of_mask_cuts_out_the_same_object(coco, kind):
    (cutout,) = read_cutouts(*coco({"segmentation": OUTLINES[kind]}))
    expected = np.dstack([PHOTO[10:50, 20:80], np.full((40, 60), 255)])
    np.testing.assert_array_equal(cutout.image, expected)
    assert cutout.name == "kite"


def test_crowds_and_specks_are_left_out_with_a_notice(coco, capsys):
    speck = {"segmentation": [[0, 0, 9, 0, 9, 9]]}
    assert len(list(read_cutouts(*coco({}, {"iscrowd": 1}, speck, {"segmentation": []})))) == 1
    assert "not crowds, and are at least 32 pixels" in capsys.readouterr().err


def test_categories_can_be_chosen(coco):
    files = coco({}, {"category_id": 4})
    assert [cutout.name for cutout in read_cutouts(*files, ("dog",))] == ["dog"]
    with pytest.raises(InputError, match="no 'cat'; accepted: dog, kite"):
        list(read_cutouts(*files, ("cat",)))


@pytest.mark.parametrize(
    ("annotation", "image", "message"),
    [
        ({"iscrowd": 1}, {}, r"instances\.json: no object is usable"),
        ({"image_id": 2}, {}, r"instances\.json: annotation 7 names an image"),
        ({"segmentation": None}, {}, r"instances\.json: .*annotations\.0\.segmentation"),
        ({"segmentation": {"size": [8, 10], "counts": [80]}}, {}, "the mask's size"),
        ({"segmentation": {"size": [80, 100], "counts": [9, 9]}}, {}, "do not add up"),
        ({"segmentation": {"size": [80, 100], "counts": "99"}}, {}, "do not add up"),
        ({}, {"width": 50}, "is 100 x 80 pixels, but is listed as 50 x 80"),
        ({}, {"file_name": "lost.png"}, r"lost\.png: cannot be read"),
    ],
)
def test_a_faulty_coco_file_is_named_with_its_fault(coco, annotation, image, message):
    with pytest.raises(InputError, match=message):
        list(read_cutouts(*coco(annotation, **image)))


def test_quoted_ids_and_windows_paths_are_read(coco, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "photo.png").rename(tmp_path / "sub/photo.png")
    assert len(list(read_cutouts(*coco({"image_id": "1"}, file_name="sub\\photo.png")))) == 1


def test_masks_follow_the_view_of_the_listed_size_and_an_upside_down_photo_is_refused(coco):
    file, images = coco({})
    (clean,), tags = read_cutouts(file, images), Image.Exif()
    tags[0x0112] = 6
    for stored in PHOTO, np.rot90(PHOTO):
        Image.fromarray(stored).save(images / "photo.png", exif=tags)
        np.testing.assert_array_equal(next(read_cutouts(file, images)).image, clean.image)
    tags[0x0112] = 3
    Image.fromarray(PHOTO).save(images / "photo.png", exif=tags)
    with pytest.raises(InputError, match=r"photo\.png has EXIF orientation 3"):
        next(read_cutouts(file, images))


def test_a_byte_order_mark_is_harmless_and_a_truncated_file_is_refused(coco):
    file, images = coco({})
    file.write_text(file.read_text(), encoding="utf-8-sig")
    assert len(list(read_cutouts(file, images))) == 1
    file.write_bytes(file.read_bytes()[:60])
    with pytest.raises(InputError, match=r"instances\.json: .*Invalid JSON"):
        list(read_cutouts(file, images))


@pytest.mark.skipif("MOTIONLENS_SAMPLES" not in os.environ, reason="MOTIONLENS_SAMPLES is not set")
@pytest.mark.parametrize("name", ["coco_polygons", "coco_rle"])
def test_real_coco_files_give_objects_of_their_listed_size(name):
    folder = Path(os.environ["MOTIONLENS_SAMPLES"]) / name
    (file,) = folder.glob("*.json")
    listed = np.array([each["bbox"][2:] for each in json.loads(file.read_bytes())["annotations"]])
    cutouts = list(read_cutouts(file, folder))
    assert len(cutouts) >= 5
    for cutout in cutouts:
        assert np.abs(listed - cutout.image.size).max(axis=1).min() <= 2


def test_photos_are_found_at_any_depth_in_any_case_and_shown_upright(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    Image.fromarray(PHOTO).convert("L").save(tmp_path / "a/b/grey.PNG")
    Image.fromarray(PHOTO[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.tif")
    sideways = Image.Exif()
    sideways[0x0112] = 6
    Image.fromarray(PHOTO).convert("CMYK").save(tmp_path / "phone.JPG", exif=sideways)
    photos = {photo.name: photo.image for photo in read_photos(tmp_path)}
    assert {name: (image.mode, image.size) for name, image in photos.items()} == {
        "a/b/grey.PNG": ("RGB", (100, 80)),
        "deep.tif": ("RGB", (100, 80)),
        "phone.JPG": ("RGB", (80, 100)),
    }
    np.testing.assert_array_equal(np.asarray(photos["deep.tif"])[..., 0], PHOTO[..., 0])


def test_links_are_followed_hidden_folders_are_not_and_other_files_get_a_notice(tmp_path, capsys):
    for name in "elsewhere/a.png", "mine/.thumbnails/b.png", "mine/trip.jpg/c.png":
        (tmp_path / name).parent.mkdir(parents=True)
        Image.fromarray(PHOTO).save(tmp_path / name)
    (tmp_path / "mine/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "mine/phone.HEIC").touch()
    assert {x.name for x in read_photos(tmp_path / "mine")} == {"link/a.png", "trip.jpg/c.png"}
    assert "leaving out 1 other file(s), such as phone.HEIC" in capsys.readouterr().err


def test_floating_point_pixels_are_refused(tmp_path):
    Image.fromarray(np.float32(PHOTO[..., 0] / 255)).save(tmp_path / "scan.tif")
    with pytest.raises(InputError, match=r"scan\.tif: 32-bit"):
        list(read_photos(tmp_path))


def test_a_changed_photo_is_stored_under_another_name(tmp_path):
    (tmp_path / "photos").mkdir()
    names = set()
    for colour in "red", "blue":
        Image.new("RGB", (9, 9), colour).save(tmp_path / "photos/a.png")
        store_pictures(tmp_path / "pictures.json", read_photos(tmp_path / "photos"), limit=1)
        names |= {picture.file for picture in read_pictures(tmp_path / "pictures.json")}
    assert len(names) == 2


def test_a_damaged_photo_is_named_and_nothing_is_stored(tmp_path):
    (tmp_path / "photos").mkdir()
    Image.fromarray(PHOTO).save(file := tmp_path / "photos/cut.jpg")
    file.write_bytes(file.read_bytes()[:900])
    with pytest.raises(InputError, match=r"cut\.jpg: cannot be read"):
        store_pictures(tmp_path / "out/pictures.json", read_photos(file.parent), limit=9)
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize(("source", "mode"), [(packaged_photos, "RGB"), (packaged_cutouts, "RGBA")])
def test_the_default_pictures_are_stored_with_credits_up_to_the_limit(source, mode, tmp_path):
    store_pictures(tmp_path / "pictures.json", source(), limit=6)
    stored = read_pictures(tmp_path / "pictures.json")
    assert len(stored) == 6
    for picture in stored:
        with Image.open(picture.file) as image:
            assert (image.mode, image.size) == (mode, (picture.width, picture.height))
        assert "shipped by" in picture.credit


def test_cut_outs_can_be_held_to_so_many_categories(tmp_path):
    def categories(**how):
        StoreCutouts(name="", cutouts=Cutouts(**how)).run(tmp_path / "pictures.json", Options())
        return [picture.name for picture in read_pictures(tmp_path / "pictures.json")]

    every = categories()
    first = list(dict.fromkeys(every))[:3]
    assert categories(most_categories=3) == [name for name in every if name in first] != every
