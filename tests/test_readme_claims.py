"""The README's tables of the papers' claims, against the files that their figures come from."""

import re

import pandas as pd
import pytest
from support.planning import ROOT

from motionlens.core.modirect import DOMAINS, SOURCE
from motionlens.evaluation.statistics import verdict

REFERENCE = ROOT / "results/reference/laptop"
PUBLISHED = ROOT / "workflow/published"
SAID = {"holds": "Yes", "fails": "No", "undecided": "Undecided"}
NOTHING = float("nan")


def judged(file, claim):
    row = pd.read_csv(REFERENCE / file, index_col="claim").loc[claim]
    return [*row[["published", "ours", "low", "high"]], SAID[row["verdict"]]]


def transferred(method, column):
    cells = pd.read_csv(REFERENCE / "transfer.long.csv", index_col=["method", "column"])
    return cells.loc[f"SmolVLM2-256M w/ {method}"].loc[column]


def gain_out_of_domain(method, published):
    gain, low, high = transferred(method, "Out of domain")[["gain", "gain_low", "gain_high"]]
    return [published, gain, low, high, SAID[verdict(low, high)]]


def expected_rows():
    table1 = pd.read_csv(PUBLISHED / "table1.csv", index_col="method")
    plain, delta = (table1.loc[f"LLaVA-Video-7B w/ {x}"] for x in ("MoDirect-Inst", "DeltaDirect"))
    lead = (delta - plain)[[name for name in DOMAINS if name != SOURCE]].mean()
    accuracy, low, high = transferred("MoDirect-Inst, by word", SOURCE)[["accuracy", "low", "high"]]
    vstar = pd.read_csv(PUBLISHED / "motion_o_table1.csv").groupby("method")["mAM"].first()
    return [
        judged("claims.csv", "The untuned model is near chance on direction"),
        judged("claims.csv", "The encoder keeps the direction"),
        judged("claims.csv", "It reaches the final readout"),
        judged("claims.csv", "The readout knows more than the answer says"),
        [plain[SOURCE], accuracy, low, high, SAID[verdict(low, high, above=95)]],
        gain_out_of_domain("DeltaDirect, by word, authors' objective", lead),
        gain_out_of_domain("DeltaDirect, by word, authors' objective, two epochs", NOTHING),
        gain_out_of_domain("DeltaDirect, by word", NOTHING),
        judged("motion_o/claims.csv", "GSPO makes the tags more often right"),
        judged("motion_o/claims.csv", "The grounding reward makes the tags more often right"),
        [vstar["Motion-o (Qwen2.5-VL-7B)"] - vstar["Qwen2.5-VL-7B"], *[NOTHING] * 3, "Not run"],
        judged("motion_o/claims.csv", "GSPO raises its reward (ours)"),
    ]


def stated_rows():
    readme = (ROOT / "README.md").read_text("utf-8").replace("\N{MINUS SIGN}", "-")
    section = readme.partition("## Do the papers' claims hold?")[2].partition("\n## ")[0]
    for line in re.findall(r"^\| [A-Z].*", section, re.MULTILINE):
        _, published, ours, holds = (cell.strip() for cell in line.strip("|").split("|"))
        interval = [float(x) for x in re.findall(r"-?[\d.]+", ours)] or [NOTHING] * 3
        yield [float(published or NOTHING), *interval, holds]


def test_the_readme_states_each_claim_as_its_files_do():
    for stated, expected in zip(stated_rows(), expected_rows(), strict=True):
        assert stated == pytest.approx(expected, abs=0.051, nan_ok=True)
