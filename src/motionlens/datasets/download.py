"""Fetching a public dataset: pinned, resumed where it broke off, and unpacked safely."""

import hashlib
import shutil
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import GatedRepoError
from huggingface_hub.utils import httpx

from motionlens.core.errors import InputError
from motionlens.core.files import atomic, read_json, write_json
from motionlens.core.folders import find_files
from motionlens.core.lock import lock
from motionlens.core.progress import progress_bar
from motionlens.settings.catalogue import Download, FileDownload, HubDownload

_MIB = 2**20
_ARCHIVES = (".zip", ".tar")
_TIMEOUT = 60  # seconds of silence


class Unreachable(InputError):
    """A download failed for want of a network, and may work another time."""


def download(downloads: Sequence[Download], output: Path, work: Path) -> dict[str, str]:
    """Fetch and unpack a dataset. Return the commit of each repository on the hub.

    `work` keeps what has arrived, so a second call resumes. It is on the disk of `output`.
    """
    folders = [work / str(number) for number in range(len(downloads))]
    gathered, commits = work / "gathered", work / "commits.json"
    if not gathered.exists():  # once it does, all has arrived, and some files may have been moved
        write_json(commits, _fetch_all(downloads, folders))
        with atomic(gathered) as scratch:
            scratch.mkdir()
            for file, target in _places(folders, scratch):
                if file.suffix in _ARCHIVES:
                    _unpack(file, target.parent)
    for file, target in _places(folders, gathered):
        if file.suffix not in _ARCHIVES:
            file.replace(target)  # a copy needs the room twice, and BeeGFS refuses a hard link
    with atomic(output) as scratch:
        gathered.replace(scratch)
    return dict(read_json(commits))


def _places(folders: Sequence[Path], dataset: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each fetched file with its path in `dataset`, whose folder is made."""
    for folder in folders:
        for file in find_files(folder):
            target = dataset / file.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            yield file, target


def _fetch_all(downloads: Sequence[Download], folders: Sequence[Path]) -> dict[str, str]:
    commits = {}
    for source, folder in zip(downloads, folders, strict=True):
        folder.mkdir(exist_ok=True)
        if isinstance(source, HubDownload):
            commits[source.repo] = _fetch_from_hub(source, folder)
        else:
            _fetch_file(source, folder / source.url.rpartition("/")[2])
    return commits


def _fetch_from_hub(source: HubDownload, folder: Path) -> str:
    """Fetch at one commit, and return it. The hub's library waits when it is told to slow down."""

    def latest() -> str:
        return str(HfApi().dataset_info(source.repo, revision=source.revision, expand=["sha"]).sha)

    try:
        commit = lock(f"datasets/{source.repo}", source.revision, latest)
        snapshot_download(
            source.repo,
            repo_type="dataset",
            revision=commit,
            allow_patterns=list(source.patterns),
            local_dir=folder,
        )
    except GatedRepoError as error:
        cause = "is gated: accept its terms on huggingface.co, and set HF_TOKEN"
        raise InputError(f"dataset {source.repo} {cause}") from error
    except (OSError, httpx.HTTPError) as error:
        cause = "huggingface.co cannot be reached or does not serve it"
        if any(folder.iterdir()):
            cause += ". Run again to go on; with HF_TOKEN set, its limit of requests is higher"
        raise Unreachable(f"dataset {source.repo} is needed, and {cause}") from error
    return commit


def _fetch_file(source: FileDownload, file: Path) -> None:
    if file.exists():
        return
    part = file.with_name(f".{file.name}.part")
    part.touch()
    request = Request(source.url, headers={"Range": f"bytes={part.stat().st_size}-"})
    try:
        with urlopen(request, timeout=_TIMEOUT) as response:
            # A server that ignores the range answers 200, with the whole file.
            with part.open("ab" if response.status == 206 else "wb") as stream:
                done = stream.tell() // _MIB
                total = done + (response.length or 0) // _MIB
                with progress_bar(f"{file.name}, MiB", total, done) as bar:
                    while chunk := response.read(_MIB):
                        stream.write(chunk)
                        bar.update(stream.tell() // _MIB - bar.n)
            if response.length:
                raise HTTPException("the connection broke off")
    except (OSError, HTTPException) as error:
        if not (isinstance(error, HTTPError) and error.code == 416):  # 416: nothing is left
            raise Unreachable(f"{source.url} is needed, and cannot be fetched ({error})") from error

    algorithm, _, expected = source.checksum.partition(":")
    with part.open("rb") as whole:
        found = hashlib.file_digest(whole, algorithm).hexdigest()
    if found != expected:
        part.unlink()
        raise InputError(f"{source.url}: its {algorithm} is {found}, not the pinned {expected}")
    part.rename(file)


def _unpack(archive: Path, folder: Path) -> None:
    """Extract an archive. No member can leave `folder`, and zipfile makes no links."""
    try:
        if archive.suffix == ".tar":
            with tarfile.open(archive) as tar:
                _require_room(archive, sum(member.size for member in tar))
                tar.extractall(folder, filter="data")
        else:
            with zipfile.ZipFile(archive) as zipped:
                _require_room(archive, sum(member.file_size for member in zipped.infolist()))
                zipped.extractall(folder)
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"{archive}: cannot be unpacked ({error})") from error


def _require_room(archive: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(archive).free):
        raise InputError(f"{archive}: unpacks to {size >> 20:,} MiB, and {free >> 20:,} are free")
