"""Tables of the binding gap, and of the prompts that might close it."""

from itertools import product

import pandas as pd

from motionlens.analysis.measures import Measure
from motionlens.core.modirect import (
    DOMAINS,
    EDGES,
    LETTERS,
    OPEN_ENDED,
    PROMPTS,
    SOURCE,
    WORDS,
    scaffold,
)
from motionlens.report.table import Table
from motionlens.studies.diagnosis.findings import Findings

FORMATS = {LETTERS: "Letter MCQ", WORDS: "Direction-word MCQ", OPEN_ENDED: "Open-ended generation"}


def table8(found: Findings) -> Table:
    probe, held_out = found.diagnosed.probe, found.diagnosed.held_out
    used = {
        "Probe architecture": "Single linear layer + softmax",
        "Loss": "Cross-entropy",
        "Optimizer": "AdamW",
        "Learning rate": probe.learning_rate,
        "Weight decay": probe.weight_decay,
        "Batch size": probe.batch_size,
        "Epochs": probe.epochs,
        "Train-test split": f"{100 * (1 - held_out):g}/{100 * held_out:g}, by scene, stratified",
    }
    table = pd.DataFrame({"Hyperparameter": used.keys(), "Value": map(str, used.values())})
    caption = f"Table 8. The linear probes' protocol at {found.scale} scale."
    return Table(caption, table, table.assign(scale=found.scale))


def table10(found: Findings) -> Table:
    model, columns = found.untuned, (SOURCE, "SSv2")
    cells = {("Random chance", ""): {column: model("chance", column) for column in columns}}
    for (edges, name), prompt in product(EDGES.items(), PROMPTS):
        task = scaffold(edges, prompt)
        cells[name, prompt] = {x: model("accuracy", x, variant=task) for x in columns}
    title = "Table 10. Accuracy (%) under visual and text prompts"
    return found.table(title, ["Visual prompt", "Text prompt"], cells, notes=_unparsed(found))


def table18(found: Findings) -> Table:
    cells = {(name,): _columns(found.untuned.binding(SOURCE, x)) for x, name in FORMATS.items()}
    title = "Table 18. The binding gap (%) on P-Syn, by the answer's format,"
    return found.table(title, ["Answer format"], cells, notes=_unparsed(found))


def table19(found: Findings) -> Table:
    cells = {(model.spec.label,): _columns(model.binding(SOURCE)) for model in found.models}
    title = "Table 19. The binding gap (%) on P-Syn"
    return found.table(title, ["method"], cells, notes=_unparsed(found))


def table20(found: Findings) -> Table:
    cells = {
        (x.tuning, domain): _columns(x.binding(domain)) for x in found.tuned for domain in DOMAINS
    }
    title = "Table 20. The binding gap (%) after tuning"
    return found.table(title, ["method", "Condition"], cells, notes=_unparsed(found))


def _columns(binding: tuple[Measure, ...]) -> dict[str, Measure]:
    return dict(zip(("Probe", "Accuracy", "Gap"), binding, strict=True))


def _unparsed(found: Findings) -> list[str]:
    shares = [
        (measure.value, model.spec.label, key)
        for model in found.models
        for key, measure in model.measures.items()
        if key.name == "unparsed" and measure.value
    ]
    if not shares:
        return []
    worst, label, key = max(shares)
    where = f"{label}, {key.domain}, {FORMATS.get(key.variant, key.variant)}"
    return [f"Unparsed replies count as wrong. Their share is at most {worst:.1f}% ({where})."]
