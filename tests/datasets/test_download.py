import errno
import hashlib
import io
import os
import tarfile
import zipfile
from pathlib import Path

import pytest
from support.loopback import serving

from motionlens import InputError
from motionlens.datasets.download import Unreachable, download
from motionlens.settings.catalogue import FileDownload


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def fetch(tmp_path):
    def run(url, data):
        source = FileDownload(url=url, checksum=f"sha256:{hashlib.sha256(data).hexdigest()}")
        (work := tmp_path / "work").mkdir(exist_ok=True)
        download([source], tmp_path / "stage/files", work)
        return tmp_path / "stage/files"

    return run


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_download_that_breaks_off_continues(fetch, honours_ranges):
    data, ranges = zipped(**{"videos/a.txt": "a" * 5000}), []

    def respond(request):
        ranges.append(request.headers["Range"])
        if len(ranges) == 1:
            return 200, data[:2000], {"Content-Length": len(data)}
        return (206, data[2000:], {}) if honours_ranges else (200, data, {})

    with serving(respond) as address:
        with pytest.raises(Unreachable, match=r"/a\.zip is needed"):
            fetch(f"{address}/a.zip", data)
        folder = fetch(f"{address}/a.zip", data)
    assert ranges == ["bytes=0-", "bytes=2000-"]
    assert (folder / "videos/a.txt").read_text() == "a" * 5000


def test_another_file_than_the_pinned_one_is_refused_and_not_kept(fetch, tmp_path):
    with serving(lambda request: (200, b"a login page", {})) as address:
        with pytest.raises(InputError, match="not the pinned"):
            fetch(f"{address}/list.txt", b"the list")
        assert not (tmp_path / "stage/files").exists()
        assert (fetch(f"{address}/list.txt", b"a login page") / "list.txt").exists()


def test_a_disk_that_refuses_hard_links_gets_plain_files_and_an_archives_links(fetch, monkeypatch):
    def refuse(*_, **__):  # as BeeGFS 7 does, from one folder to another
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        first, second = tarfile.TarInfo("a/clip"), tarfile.TarInfo("b/clip")
        first.size, second.type, second.linkname = 4, tarfile.LNKTYPE, first.name
        archive.addfile(first, io.BytesIO(b"clip"))
        archive.addfile(second)
    monkeypatch.setattr(os, "link", refuse)
    files = {"/list.txt": b"the list", "/a.tar": tar.getvalue()}
    with serving(lambda request: (200, files[request.path], {})) as address:
        assert (fetch(f"{address}/list.txt", b"the list") / "list.txt").read_bytes() == b"the list"
        assert (fetch(f"{address}/a.tar", files["/a.tar"]) / "b/clip").read_bytes() == b"clip"


def test_an_interruption_among_the_last_moves_loses_no_file(tmp_path, monkeypatch):
    files, asked = {"/a.txt": b"a", "/b.txt": b"b", "/c.zip": zipped(**{"c.txt": "c"})}, []
    replace, output, work = Path.replace, tmp_path / "files", tmp_path / "work"

    def interrupted(file, target):
        if file.name == "b.txt":
            raise KeyboardInterrupt
        return replace(file, target)

    def respond(request):
        asked.append(request.path)
        return 200, files[request.path], {}

    work.mkdir()
    with serving(respond) as address:
        sources = [
            FileDownload(url=address + name, checksum=f"md5:{hashlib.md5(data).hexdigest()}")
            for name, data in files.items()
        ]
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(Path, "replace", interrupted)
            download(sources, output, work)
        assert not output.exists()
        download(sources, output, work)
    assert asked == list(files)
    assert {x.name: x.read_text() for x in output.iterdir()} == {f"{x}.txt": x for x in "abc"}


def test_no_member_of_an_archive_leaves_its_folder(fetch, tmp_path):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("../escaped"))
    files = {"/a.tar": tar.getvalue(), "/a.zip": zipped(**{"../escaped": ""})}
    with serving(lambda request: (200, files[request.path], {})) as address:
        with pytest.raises(InputError, match=r"a\.tar: cannot be unpacked"):
            fetch(f"{address}/a.tar", files["/a.tar"])
        (tmp_path / "work/0/a.tar").unlink()
        folder = fetch(f"{address}/a.zip", files["/a.zip"])
    assert list(tmp_path.rglob("escaped")) == [folder / "escaped"]
