"""The manual's map of the papers, and its list of the settings."""

import re
from typing import get_args

from support.planning import plan
from support.workflow import ROOT

from motionlens.config import AllSettings
from motionlens.core.section import Section

PAPERS = {  # the tables and the figures of each
    "": ([*range(1, 46)], [*range(1, 21)]),
    "motion_o_": ([1, 2, 3, "S4", "S5", "S6"], [1, 2, 3, 4, "S5", "S8", "S9", "S10"]),
}


def numbers_in(cell):
    for mark, first, last in re.findall(r"(S?)(\d+)(?: to S?(\d+))?", cell):
        yield from (f"{mark}{x}" for x in range(int(first), int(last or first) + 1))


def test_every_table_and_figure_of_both_papers_is_on_the_map_and_has_a_rule():
    """test_workflow.py shows that each planned report has its rules."""
    sections, reports = (ROOT / "docs/targets.md").read_text().split("\n## ")[1:], plan().reports
    for (prefix, numbers), section in zip(PAPERS.items(), sections, strict=False):
        rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("|")]
        for kind, cells, wanted in zip(
            ("table", "figure"), zip(*rows, strict=True), numbers, strict=True
        ):
            assert sorted(numbers_in(" ; ".join(cells))) == sorted(map(str, wanted))
            assert [x for x in wanted if f"{prefix}{kind}{x}" not in reports] == []


def keys_of(annotation, path=()):
    """Yield the path of every key under a section, through lists, mappings and optional parts."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        for key, field in annotation.model_fields.items():
            yield (*path, key)
            yield from keys_of(field.annotation, (*path, key))
    for inner in get_args(annotation):
        yield from keys_of(inner, path)


def test_the_files_that_the_developers_pages_name_exist():
    pages = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("development", "extending"))
    paths = set(re.findall(r"`((?:[\w*]+/)+(?:\w+\.py)?)`", pages)) - {
        "results/",
        "results/stages/",
    }
    homes = [ROOT, ROOT / "src/motionlens", ROOT / "tests", ROOT / "src/motionlens/studies"]
    is_samples = re.compile(r"\w+/").fullmatch  # a single folder is one of MOTIONLENS_SAMPLES
    assert "core/records.py" in paths
    lost = [x for x in paths if not is_samples(x) and not any(any(y.glob(x)) for y in homes)]
    assert lost == []


def names_in(*pages):
    text = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)
    return {word for code in re.findall(r"`([^`\n]+)`", text) for word in re.findall(r"\w+", code)}


def test_the_manual_names_every_key_on_the_page_of_its_section():
    keys = set(keys_of(AllSettings))
    assert ("experiments", "training", "auxiliary", "taps", "depth") in keys
    assert ("motion_o", "stgr", "mixes", "temporal_mcq") in keys
    pages = {x: [x] for x in ("ablations", "census", "diagnosis", "motion_o", "speed")}
    pages |= {"claims": ["diagnosis"], "combined": ["ablations"], "profile": ["kinds"]}
    pages |= dict.fromkeys(["experiments", "variants"], ("settings", "ablations", "kinds"))
    named = {section: names_in(*pages.get(section, ["settings"])) for section, *_ in keys}
    for training in ("motion_o", "sft"), ("motion_o", "stories", "recipe"):
        keys = {key for key in keys if key[:-1][: len(training)] != training}
    assert sorted(".".join(key) for key in keys if key[-1] not in named[key[0]]) == []
