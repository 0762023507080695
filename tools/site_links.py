"""MkDocs hooks that make the links which leave docs/ work in the site, as they do on GitHub.

Each file of the repository that a page links to is copied into the site, under `repository/`, and
a linked folder gets a page that lists it. A link to a file that does not exist is left as it is,
so that the strict build reports it.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
ALWAYS = ("CHANGELOG.md",)  # which the navigation names

_OUTSIDE = "repository"
_FOLDER_PAGE = "README.md"  # which GitHub shows for a folder, too
_LINK = re.compile(r"(?<=\]\()[^\s()#:]+(?=[#)])")  # the path of a relative link


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the files outside docs/ that the pages link to, and those that these link to."""
    waiting = [ROOT / name for name in ALWAYS]
    for page in files.documentation_pages():
        waiting += _linked(page.content_string, DOCS / page.src_uri)
    while waiting:
        path = waiting.pop()
        if path.is_relative_to(DOCS) or files.get_file_from_path(_uri(path)):
            continue
        if path.exists():
            file = File.generated(config, _uri(path), abs_src_path=str(path))
        else:
            file = File.generated(config, _uri(path), content=_listing(path.parent))
        files.append(file)
        if file.is_documentation_page():
            waiting += _linked(file.content_string, path)
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Point each relative link at the place that its target has in the site."""
    uri = Path(page.file.src_uri)
    source = ROOT / uri.relative_to(_OUTSIDE) if uri.is_relative_to(_OUTSIDE) else DOCS / uri

    def in_the_site(link: re.Match[str]) -> str:
        target = _target(link[0], source)
        return os.path.relpath(_uri(target), uri.parent) if target else link[0]

    return _LINK.sub(in_the_site, markdown)


def _linked(markdown: str, source: Path) -> list[Path]:
    return [path for link in _LINK.findall(markdown) if (path := _target(link, source))]


def _target(link: str, source: Path) -> Path | None:
    """Return the repository's file that a link in `source` means, or the page of its folder."""
    path = Path(os.path.normpath(source.parent / link))
    if not (path.is_relative_to(ROOT) and path.exists()):
        return None
    return path / _FOLDER_PAGE if path.is_dir() else path


def _uri(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"{_OUTSIDE}/{path.relative_to(ROOT).as_posix()}"


def _listing(folder: Path) -> str:
    names = sorted(x.name for x in folder.iterdir() if not x.name.startswith((".", "__pycache__")))
    items = "".join(f"- [`{name}`]({name})\n" for name in names)
    return f"# `{folder.relative_to(ROOT).as_posix()}/`\n\n{items}"
