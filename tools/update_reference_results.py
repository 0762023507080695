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
from motionlens.core.files import atomic, read_json, write_json
from motionlens.core.paths import PROVENANCE
from motionlens.core.stage import Stage
from motionlens.plan import Plan
from motionlens.report.stage import Report

HOME = Path(__file__).resolve().parents[1]
REFERENCE = HOME / "results/reference/laptop"
INDEX = "index.json"  # for each target, the stage and the commit that built it
SETTINGS = {"scale": "laptop", "use_shipped": False}  # so that every training is the code's own

_LEFT_OUT = (".pdf", ".tex")  # each repeats a file that is kept
_ABSOLUTE_FOLDER = re.compile(r"(?<![^=\s'])/[^\s']*/")


def update(plan: Plan, reference: Path, added: Iterable[str] = ()) -> list[str]:
    """Copy the finished reports that the reference has, and the targets in `added`.

    Returns:
        The reference's files that are not from a stage that `plan` has. A stage's name is a hash of
        its settings and of its parents' names, so it stands for all that the file was made from.
    """
    index = read_json(reference / INDEX) if (reference / INDEX).exists() else {}
    new = {stage.folder for target in added for stage in _built_stages(plan, target)}
    current = {reference / INDEX}
    for report in plan.reports.values():
        stem, copies = report.target.stem, _copies(report, reference)
        if (stem in index or report.folder in new) and report.is_done:
            for source, copy in copies.items():
                _copy(source, copy)
            commit = read_json(report.provenance)["commit"]
            index[stem] = {"stage": report.folder.as_posix(), "commit": commit}
        if index.get(stem, {}).get("stage") == report.folder.as_posix():
            current.update(copies.values())
    write_json(reference / INDEX, dict(sorted(index.items())))
    files = {file for file in reference.rglob("*") if file.is_file()}
    return sorted(file.relative_to(reference).as_posix() for file in files - current)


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
        sys.exit(f"These files are not from stages that the code plans: {', '.join(stale)}")


if __name__ == "__main__":
    main()
