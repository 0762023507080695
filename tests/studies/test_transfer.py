"""The table of transfer, by word."""

import pandas as pd
import pytest
from support.planning import plan

from motionlens.api.runner import build
from motionlens.core.example import read_examples
from motionlens.core.modirect import DOMAINS
from motionlens.core.records import Record, write_records
from motionlens.report.stage import Row
from motionlens.studies.direction.transfer import transfer

SCENES = 20


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan(synbench={"word_scenes": SCENES}, rows="tiny_smolvlm")
    build(planned, planned.reports["transfer"])
    return planned


def test_every_domain_is_asked_the_question_that_the_controls_ask_by_word(planned):
    report = planned.reports["transfer"]
    by_word = {domain: read_examples(report.examples[domain]) for domain in DOMAINS}
    assert {len(examples) for examples in by_word.values()} == {2 * SCENES}
    assert len({example.text for examples in by_word.values() for example in examples}) == 1
    build(planned, controls := planned.reports["blindness"])
    theirs = [x for x in read_examples(controls.examples["P-Syn"]) if x.task == "direction_word"]
    assert theirs == by_word["P-Syn"][: len(theirs)] != []
    untuned = pd.read_csv(report.folder / "transfer.csv", index_col=0).iloc[-1]
    assert untuned[list(DOMAINS)].notna().all()


def test_the_gain_is_out_of_domain_and_its_interval_covers_the_seeds(planned, tmp_path):
    report = planned.reports["transfer"]

    def run(name, scenes_right):
        """Answer all of P-Syn rightly, and so many scenes of each other domain."""
        files = {domain: tmp_path / f"{name}-{domain}" for domain in DOMAINS}
        for domain, file in files.items():
            right = 2 * (SCENES if domain == "P-Syn" else scenes_right)
            examples = enumerate(read_examples(report.examples[domain]))
            write_records(file, [Record.of(x, x.answer * (at < right)) for at, x in examples])
        return files

    def row(label, parent, *scenes_right, seeds=(0, 1, 2)):
        first, *others = (run(f"{label}{seed}", x) for seed, x in enumerate(scenes_right))
        return Row(label=label, parent=parent, records=first, reruns=others, seeds=seeds)

    rows = row("Plain", None, 4, 4, 4), row("Steady", "Plain", 9, 9, 9)
    rows += (row("Lucky", "Plain", 4, 4, 19),)
    rows += row("Untuned", None, 4, seeds=()), row("Lucky, over one run", "Untuned", 4, 4, 19)
    rows += (row("Steady, over other seeds", "Lucky", 14, 14, 14, seeds=(3, 4, 5)),)
    wide = transfer(report.model_copy(update={"rows": rows})).wide.set_index("method")
    assert wide.loc["Steady", ["P-Syn", "Out of domain", "Gain"]].tolist() == [100, 45, 25]
    assert wide.loc["Lucky", "Gain"] == 25
    assert wide.loc["Lucky", "Gain, low"] < 0 < wide.loc["Steady", "Gain, low"]
    assert wide.loc["Lucky, over one run"].equals(wide.loc["Lucky"])
    unpaired = wide.loc["Steady, over other seeds"]
    assert unpaired["Gain, low"] < 0 < unpaired["Gain"] == 25


def test_the_laptop_pairs_the_methods_under_each_objective_and_three_seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = plan("laptop")
    _, *rows, longer = planned.reports["transfer"].rows
    for plain, delta in rows[:2], rows[2:]:
        assert (delta.parent, delta.seeds) == (plain.label, (0, 1, 2))
        asked = (planned.stages[row.records["C-Real"].parent] for row in (plain, delta))
        one, other = (planned.stages[stage.adapter.parent] for stage in asked)
        assert one.examples == other.examples
        assert one.recipe == other.recipe.model_copy(update={"motion_loss_weight": 0}).in_effect
        assert other.recipe.motion_loss_weight == 1
    assert one.recipe.objective == "authors"
    assert (longer.parent, longer.seeds) == (plain.label, (0, 1, 2))
    twice = planned.stages[planned.stages[longer.records["C-Real"].parent].adapter.parent]
    assert twice.examples == other.examples
    assert twice.recipe == other.recipe.model_copy(update={"epochs": 2})
