"""The paper's claims, each judged by the rule that config/common/claims.yaml fixes for it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product
from math import isnan

import numpy as np
import pandas as pd

from motionlens.analysis.measures import Array, Measure, mean
from motionlens.core.modirect import EDGES, OOD, PROMPTS, SOURCE, scaffold
from motionlens.evaluation.statistics import verdict
from motionlens.report.table import Table
from motionlens.studies.diagnosis.concept_tables import alignment, magnitude_change, steering_gain
from motionlens.studies.diagnosis.findings import Findings
from motionlens.studies.diagnosis.gap_tables import FORMATS
from motionlens.studies.diagnosis.perception_tables import transfer
from motionlens.studies.diagnosis.settings import Claim, Statistic


def _extreme(measures: Iterable[Measure], pick: Callable[..., Array]) -> Measure:
    """Pick the largest or smallest measure, and likewise of the bounds, since all must agree."""
    every = list(measures)
    low, high = pick([measure.interval for measure in every], axis=0)
    samples = pick([measure.samples for measure in every], axis=0)
    return replace(every[0], samples=samples, bounds=(low, high), shuffled=None)


def _best_scaffold(found: Findings) -> Measure:
    tasks = (scaffold(*each) for each in product(EDGES, PROMPTS))
    return _extreme((found.untuned("accuracy", SOURCE, variant=task) for task in tasks), np.max)


def _contrast(found: Findings, target: str, tap: str, one: str, other: str) -> Measure:
    first, second = (found.untuned(target, SOURCE, tap, variant=name) for name in (one, other))
    return first - second


def _gain_from_order(found: Findings) -> Measure:
    gains = (_contrast(found, "direction", "encoder", "Stack", x) for x in ("Single", "T-mean"))
    return _extreme(gains, np.min)


_STATISTICS: dict[Statistic, tuple[str, Callable[[Findings], Measure]]] = {
    "answers": ("Untuned accuracy on P-Syn (%)", lambda x: x.untuned.binding(SOURCE)[1]),
    "best_scaffold": ("The best of Table 10 on P-Syn (%)", _best_scaffold),
    "encoder_probe": (
        "A probe of its stacked frames on P-Syn (%)",
        lambda x: x.untuned("probe", SOURCE, "encoder", variant="Stack"),
    ),
    "projector_probe": (
        "A probe of its stacked frames on P-Syn (%)",
        lambda x: x.untuned("probe", SOURCE, "projector", variant="Stack"),
    ),
    "readout_probe": ("Its probe on P-Syn (%)", lambda x: x.untuned.binding(SOURCE)[0]),
    "gain_from_order": (
        "Stack less the better of Single and T-mean on P-Syn, Table 12 (points)",
        _gain_from_order,
    ),
    "identity_lost_in_delta": (
        "T-mean less Delta on P-Syn, Table 29 (points)",
        lambda x: _contrast(x, "identity", "projector", "T-mean", "Delta"),
    ),
    "gap": ("Probe less accuracy on P-Syn (points)", lambda x: x.untuned.binding(SOURCE)[2]),
    "smallest_gap_of_formats": (
        "The smallest gap of Table 18 (points)",
        lambda x: _extreme((x.untuned.binding(SOURCE, task)[2] for task in FORMATS), np.min),
    ),
    "tuned_gap": (
        "The gap on P-Syn after plain tuning (points)",
        lambda x: x.plain.binding(SOURCE)[2],
    ),
    "gap_reopened": (
        "The gap on C-Real less that on P-Syn (points)",
        lambda x: x.plain.binding("C-Real")[2] - x.plain.binding(SOURCE)[2],
    ),
    "alignment": ("The mean cosine of Table 25", lambda x: alignment(x.plain, x.layer())),
    "magnitude_kept": (
        "C-Real's magnitude over P-Syn's",
        lambda x: x.plain.relative_magnitude("C-Real", x.layer()),
    ),
    "steering_gain": (
        "The mean canonical gain of Table 27 (points)",
        lambda x: mean(steering_gain(x.plain, domain, "Canonical") for domain in OOD),
    ),
    "steering_gain_over_random": (
        "Canonical less Random, Table 27 (points)",
        lambda x: mean(steering_gain(x.plain, domain, "Canonical", "Random") for domain in OOD),
    ),
    "transfer_gain": (
        "Its lead over plain tuning in Table 44 (points)",
        lambda x: transfer(x.repaired) - transfer(x.plain),
    ),
    "magnitude_gain": (
        "The change on C-Real in Table 45 (%)",
        lambda x: magnitude_change(x, "C-Real"),
    ),
    "answers_gain": (
        "Its mean lead in Table 20 (points)",
        lambda x: mean(x.repaired.binding(each)[1] - x.plain.binding(each)[1] for each in OOD),
    ),
}


def outcome(claim: Claim, low: float, high: float) -> str:
    if claim.above is not None:
        return verdict(low, high, claim.above)
    assert claim.below is not None
    return verdict(-high, -low, -claim.below)


def claims(found: Findings) -> Table:
    rows, reasons = [], []
    for claim in found.diagnosed.claims.values():
        statistic, measure_of = _STATISTICS[claim.statistic]
        measure = measure_of(found)
        low, high = measure.interval
        reasons += [f"{measure.reason}."] if measure.reason else []
        rule = f"above {claim.above:g}" if claim.above is not None else f"below {claim.below:g}"
        stated = [claim.says, claim.section, statistic, rule, claim.published]
        rows.append([*stated, measure.value, low, high, outcome(claim, low, high)])
    columns = ["claim", "section", "statistic", "rule", "published", "ours", "low", "high"]
    table = pd.DataFrame(rows, columns=[*columns, "verdict"])
    caption = (
        f"The claims of arXiv 2605.22823, tested on {found.untuned.spec.label} at {found.scale} "
        "scale. The published values are the paper's, on LLaVA-Video-7B."
    )
    notes = (
        "A claim holds if the 95% interval is wholly on the rule's side, and fails if it is wholly "
        "on the other. The intervals cover the choice of scenes, and not the training seed. A "
        "probe gives a lower bound: fitted on few scenes, it can miss what is there.",
        *(["A claim with no value of ours is undecided."] * any(map(isnan, table["ours"]))),
        *dict.fromkeys(reasons),
        *found.notes,
    )
    return Table(caption, table, table.assign(scale=found.scale).round(3), notes, decimals=2)
