"""Copy finished results to results/reference/laptop, and name those there that are out of date.

./run python tools/update_reference_results.py [results/transfer.csv ...]
"""

import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from motionlens.config import load_settings
from motionlens.core.errors import InputError
from motionlens.core.files import atomic, digest, read_json, write_json
from motionlens.core.paths import PROVENANCE
from motionlens.core.stage import Stage
from motionlens.plan import Plan
from motionlens.report.stage import Report

HOME = Path(__file__).resolve().parents[1]
REFERENCE = HOME / "results/reference/laptop"
INDEX = "index.json"  # for each target, what built it, and the digests of its files
SETTINGS = {"scale": "laptop", "use_shipped": False}  # so that every training is the code's own

_LEFT_OUT = (".pdf", ".tex")  # each repeats a file that is kept
_ABSOLUTE_FOLDER = re.compile(r"(?<![^=\s'])/[^\s']*/")


def update(plan: Plan, reference: Path, added: Iterable[str] = ()) -> list[str]:
    """Copy the finished reports that the reference has, and the targets in `added`.

    Returns:
        The files that are out of date, missing, or of no target. A file is up to date if `plan` has
        its stage, the code that draws or tabulates it is unchanged, and nobody has edited it.
    """
    index = read_json(reference / INDEX) if (reference / INDEX).exists() else {}
    new = {stage.folder for target in added for stage in _built_stages(plan, target)}
    current, expected = {reference / INDEX}, set[Path]()
    for report in plan.reports.values():
        stem, copies = report.target.stem, _copies(report, reference)
        if stem not in index and report.folder not in new:
            continue
        # A stage's name is a hash of its settings and of its parents' names, but not of its code.
        origin = {"stage": report.folder.as_posix(), "code": digest(*report.source_files())}
        if report.is_done:
            for source, copy in copies.items():
                _copy(source, copy)
            commit = read_json(report.provenance)["commit"]
            files = {copy.name: digest(copy) for copy in copies.values()}
            index[stem] = origin | {"commit": commit, "files": files}
        expected.update(copies.values())
        if origin.items() <= index[stem].items():
            copied = index[stem]["files"]
            current.update(x for x in copies.values() if copied.get(x.name) == digest(x))
    write_json(reference / INDEX, dict(sorted(index.items())))
    found = {file for file in reference.rglob("*") if file.is_file()}
    return sorted(file.relative_to(reference).as_posix() for file in (found | expected) - current)


def _copy(source: Path, copy: Path) -> None:
    """Copy a report's file. Its provenance loses this machine's folders from its commands."""
    if not source.name.endswith(PROVENANCE):
        with atomic(copy) as scratch:
            shutil.copyfile(source, scratch)
        return
    provenance = read_json(source)
    for job in (provenance, *provenance["stages"].values()):
        if job.get("command"):
            job["command"] = _ABSOLUTE_FOLDER.sub(".../", job["command"])
    write_json(copy, provenance)


def _built_stages(plan: Plan, target: str) -> Sequence[Stage]:
    if not (stages := plan.stages_of(target)):
        raise InputError(f"{target}: is not a target")
    if not all(stage.is_done for stage in stages):
        raise InputError(f"{target}: has not been built by this code, with use_shipped=false")
    return stages


def _copies(report: Report, reference: Path) -> dict[Path, Path]:
    """Map each file of a report that the reference keeps to its place there."""
    target, left_out = report.target, list(_LEFT_OUT)
    if target.group == "diagnosis" and report.name != "claims":
        left_out.append(PROVENANCE)  # each of the 38 would repeat most of the claims' own
    built = target.files(report.folder / report.name)
    kept = target.files(reference / Path(target.stem).relative_to("results"))
    return {
        Path(x): Path(y)
        for x, y in zip(built, kept, strict=True)
        if not x.endswith(tuple(left_out))
    }


def main() -> None:
    try:
        plan = Plan(load_settings(HOME / "config", SETTINGS), HOME)
        stale = update(plan, REFERENCE, sys.argv[1:])
    except InputError as error:
        sys.exit(f"update_reference_results: {error}")
    if stale:
        sys.exit(f"These files are not what the code builds now: {', '.join(stale)}")


if __name__ == "__main__":
    main()
