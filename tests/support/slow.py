"""The option `--slow`. Without it, pytest leaves out the slow kinds of test, and says so."""

import re
from collections import Counter

import pytest

SLOW_KINDS = {  # each is a marker; the kinds that take longest come first
    "cluster": "starts SLURM and builds an Apptainer image",
    "workflow": "starts Snakemake, beyond the quick tests' smoke build and dry run",
    "study": "builds a whole study or a long repair at smoke scale, without Snakemake",
    "process": "loads models in a new Python process, as a script or an earlier release",
    "pretrained": "downloads and runs the default model",
    "ranks": "starts the ranks of a distributed training",
    "wheel": "builds and installs the wheel",
    "notebook": "runs the example notebook",
    "browser": "opens a page in Chromium",
    "memory": "counts the memory of the largest jobs",
    "gpu": "runs 7B models of random weights on a GPU of 40 GB or more",
}
LEFT_OUT = pytest.StashKey[dict]()  # the number of tests of each kind


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help=f"also run: {', '.join(SLOW_KINDS)}")


def pytest_configure(config):
    for kind, meaning in SLOW_KINDS.items():
        config.addinivalue_line("markers", f"{kind}: {meaning} (slow)")


def slow_kinds_of(item):
    return [kind for kind in SLOW_KINDS if item.get_closest_marker(kind)]


def is_asked_for(item):
    """Whether the command gives `--slow`, or names this test, its file or one of its slow kinds."""
    option = item.config.option
    has_named_kind = set(re.findall(r"\w+", option.markexpr)) & set(slow_kinds_of(item))
    return option.slow or bool(has_named_kind) or item.session.isinitpath(item.path)


def longest_first(items):
    """Order the files so that no worker starts a long test, or group of tests, near the end."""
    last, places = len(SLOW_KINDS), {}
    for item in items:
        own = [list(SLOW_KINDS).index(kind) for kind in slow_kinds_of(item)]
        own.append(last if item.get_closest_marker("xdist_group") else last + 1)
        places[item.path] = min(*own, places.get(item.path, last + 1))
    return sorted(items, key=lambda item: places[item.path])


@pytest.hookimpl(trylast=True)  # after -k and -m, so that the count is of what --slow would add
def pytest_collection_modifyitems(config, items):
    left_out = [item for item in items if slow_kinds_of(item) and not is_asked_for(item)]
    items[:] = longest_first([item for item in items if item not in left_out])
    config.hook.pytest_deselected(items=left_out)
    config.stash[LEFT_OUT] = dict(Counter(slow_kinds_of(item)[0] for item in left_out))
    if hasattr(config, "workeroutput"):  # under xdist, workers collect and the controller prints
        config.workeroutput["left_out"] = config.stash[LEFT_OUT]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    if left_out := getattr(node, "workeroutput", {}).get("left_out"):  # a crashed worker has none
        node.config.stash[LEFT_OUT] = left_out


def pytest_terminal_summary(terminalreporter, config):
    if left_out := config.stash.get(LEFT_OUT, None):
        counts = ", ".join(f"{left_out[kind]} {kind}" for kind in SLOW_KINDS if kind in left_out)
        terminalreporter.section("slow tests", yellow=True)
        terminalreporter.line(f"Left out: {counts}.")
        terminalreporter.line("Add --slow to run them too, or -m KIND to run one kind alone.")
