import hashlib
import io
import tarfile
import zipfile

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
