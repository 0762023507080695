"""The page of targets: every table and figure, with its files and what it shows."""

import re
from collections.abc import Iterator

from motionlens.plan import TARGETS  # which imports every study
from motionlens.report.targets import Target
from reference.markup import code, prose, table
from reference.source import required

_INTRODUCTION = """\
These are all the tables and figures that motionlens builds. Name one to build it, as in \
`motionlens run results/table36.csv`, or name a group to build all of its targets, as in \
`motionlens run diagnosis`. The group `all` is what a run builds if you name nothing.

Each target also has a `.provenance.json`. [Outputs](../outputs.md) describes the files, and \
[the map of the papers](../targets.md) says which page explains each target."""
_OF_COMMANDS = """\
The [commands](commands.md) build these reports themselves, in `results/stages/report`. \
The workflow has no rules for them."""
_NUMBERED = re.compile(r"(table|figure)(S?)(\d+)$")


def blocks() -> Iterator[str]:
    yield from ("# Targets", _INTRODUCTION)
    planned = [target for target in TARGETS.values() if target.plan]
    for paper in dict.fromkeys(target.study.paper for target in planned):
        numbered = [x for x in planned if x.study.paper == paper and _NUMBERED.search(x.name)]
        yield from (f"## *{paper}*", _table(sorted(numbered, key=_place_in_paper)))
    yield from ("## Other targets", _table([x for x in planned if not _NUMBERED.search(x.name)]))
    rows = [[code(x.name), _caption(x)] for x in TARGETS.values() if not x.plan]
    yield from ("## Reports of the commands", _OF_COMMANDS, table(["Report", "Shows"], rows))


def _table(targets: list[Target]) -> str:
    rows = []
    for target in targets:
        suffix, *others = target.suffixes
        group = code(target.group) if target.group else ""
        also = " ".join(map(code, others))
        rows.append([code(target.stem + suffix), _caption(target), also, group])
    return table(["Target", "Shows", "Also as", "Group"], rows)


def _caption(target: Target) -> str:
    remedy = "give its declaration a caption"
    return prose(required(target.caption, f"The target {target.name}", remedy))


def _place_in_paper(target: Target) -> tuple[bool, str, int]:
    ((kind, supplement, number),) = _NUMBERED.findall(target.name)
    return kind == "figure", supplement, int(number)
