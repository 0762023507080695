"""The stages of the diagnosis."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from motionlens.cli.data_jobs import Facts
from motionlens.core import stages
from motionlens.core.example import Example, read_examples, write_examples
from motionlens.core.files import atomic
from motionlens.core.records import load_records, write_records
from motionlens.core.shard import Shard

if TYPE_CHECKING:
    from motionlens.models.backbone import Backbone


def rephrase(stage: stages.Rephrase, output: Path) -> Facts:
    from motionlens.datasets import rephrasing

    write_examples(output, examples := rephrasing.rephrase(read_examples(stage.examples), stage))
    return {"examples": len(examples)}


def analyse(stage: stages.Analyse, output: Path) -> Facts:
    from motionlens.analysis import studies
    from motionlens.analysis.measures import write_measures

    write_measures(output, studies.analyse(stage))
    return {}


def store_states(
    backbone: "Backbone",
    examples: list[Example],
    stage: stages.StoreStates,
    work: Path,
    shard: Shard,
) -> None:
    from motionlens.analysis.recording import record
    from motionlens.evaluation.asking import unanswered

    for file, batch in unanswered(backbone, examples, stage, work, shard):
        records, states = record(
            backbone, batch, stage.max_new_tokens, stage.features, stage.longest_reply
        )
        with atomic(file.with_suffix(".npz")) as scratch:
            np.savez(scratch, allow_pickle=False, **states)
        write_records(file, records)  # last, since it marks the batch as done


def merge_states(stage: stages.StoreStates, parts: list[Path], output: Path) -> None:
    from motionlens.analysis.store import write_store

    records = [record for part in parts for record in load_records(part)]
    arrays = [part.with_suffix(".npz") for part in parts]
    write_store(output, stage.subject, read_examples(stage.examples), records, arrays)


def held_out(stage: stages.Steer) -> list[Example]:
    from motionlens.analysis.labels import label

    examples = read_examples(stage.examples)
    return [examples[row] for row in np.flatnonzero(label(examples, stage.held_out)["held_out"])]


def steer(
    backbone: "Backbone", examples: list[Example], stage: stages.Steer, work: Path, shard: Shard
) -> None:
    from motionlens.analysis import steering
    from motionlens.analysis.measures import Key, read_measures
    from motionlens.analysis.store import Store
    from motionlens.evaluation.asking import unanswered

    store, source = (Store(probed, stage.held_out) for probed in (stage.store, stage.source))
    layer = int(read_measures(stage.concepts)[Key("layer")].value)
    trials = steering.interventions(store, source, layer)
    for file, batch in unanswered(backbone, examples, stage, work, shard):
        write_records(file, steering.steer(backbone, batch, trials, stage.features))
