"""The version, as each file that states it has it."""

import re
from pathlib import Path

import yaml

import motionlens

HOME = Path(__file__).parents[1]


def test_the_package_the_changelog_and_the_citation_name_one_release():
    citation = yaml.safe_load((HOME / "CITATION.cff").read_text())
    releases = re.findall(r"^## (\d\S*) \((.+)\)$", (HOME / "CHANGELOG.md").read_text(), re.M)
    assert releases[0] == (motionlens.__version__, citation["date-released"].isoformat())
    assert citation["version"] == motionlens.__version__
