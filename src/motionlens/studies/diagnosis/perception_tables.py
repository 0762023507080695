"""Tables of what the encoder and the projector hold (appendices D.3, D.9 and E.4)."""

from itertools import product

from motionlens.analysis.measures import Measure, mean
from motionlens.analysis.protocol import COMPONENTS, REMOVALS
from motionlens.core.modirect import CARDINALS, DOMAINS, OOD, SOURCE
from motionlens.report.table import Table
from motionlens.studies.diagnosis.findings import Findings, Measured

CONSTRUCTIONS = ("Single", "T-mean", "Stack", "Delta", "Concat. Delta")

_ENDS = (SOURCE, "C-Real")
_TAPS = {"Pre-projector": "encoder", "Post-projector": "projector"}
_TARGETS = ("direction", "identity")


def table11(found: Findings) -> Table:
    cells = {
        (stage, domain): {f"R2 {x}": found.untuned(f"R2 {x}", domain, tap) for x in "xy"}
        for (stage, tap), domain in product(_TAPS.items(), _ENDS)
    }
    return found.table("Table 11. Position from the pooled features", ["Stage", "Domain"], cells, 3)


def table12(found: Findings) -> Table:
    return _constructions(found, "Table 12. Direction (%) by probe, from the encoder", "direction")


def table13(found: Findings) -> Table:
    return _constructions(found, "Table 13. Identity (%) by probe, from the encoder", "identity")


def _constructions(found: Findings, title: str, target: str) -> Table:
    model = found.untuned
    cells = {("Random chance",): {domain: _chance(model, target, domain) for domain in _ENDS}}
    for name in CONSTRUCTIONS:
        cells[name,] = {domain: model(target, domain, "encoder", variant=name) for domain in _ENDS}
    return found.table(title, ["Construction"], cells)


def _chance(model: Measured, target: str, domain: str) -> Measure:
    classes = len(CARDINALS) if target == "direction" else model("identities", domain).value
    return Measure.plain(100 / classes)


def table14(found: Findings) -> Table:
    cells = {
        (stage,): {
            f"{target.capitalize()} {domain}": found.untuned(target, domain, tap, variant="Delta")
            for target, domain in product(_TARGETS, _ENDS)
        }
        for stage, tap in _TAPS.items()
    }
    before, after = cells.values()
    cells["Change",] = {column: after[column] - before[column] for column in after}
    return found.table("Table 14. Probes (%) of the delta, around the projector", ["Stage"], cells)


def table15(found: Findings) -> Table:
    model = found.untuned
    cells = {
        (domain,): {
            "Direction probe": model("direction", domain, "encoder", variant="Delta"),
            **{f"R2 {axis}": model(f"R2 {axis}", domain, "encoder") for axis in "xy"},
            "F top 50": model("top F", domain),
            "Dimensions with F > 5": model("F above 5", domain),
        }
        for domain in DOMAINS
    }
    notes = ["F grows with the number of clips, so it compares domains and not scales."]
    return found.table("Table 15. Direction in the encoder", ["Domain"], cells, 2, notes)


def table16(found: Findings) -> Table:
    tops, cells = [f"Top-{count}" for count in COMPONENTS], {}
    for domain in DOMAINS:
        r2 = {f"R2 x, {top}": found.untuned("R2 x", domain, "encoder", variant=top) for top in tops}
        variance = found.untuned("variance", domain, "encoder", variant=tops[0])
        cells[domain,] = r2 | {f"Variance, {tops[0]}": variance}
    title = "Table 16. Position from the principal components in the encoder"
    return found.table(title, ["Domain"], cells, 2)


def table17(found: Findings) -> Table:
    model, where = found.untuned, ("C-Real", "encoder")
    cells = {("Full", "0"): {"Variance removed": Measure.plain(0), "R2 x": model("R2 x", *where)}}
    for removal, counts in REMOVALS.items():
        for count in counts:
            variant = f"{removal} of {count}"
            variance, r2 = (model(name, *where, variant=variant) for name in ("variance", "R2 x"))
            cells[removal, str(count)] = {"Variance removed": variance, "R2 x": r2}
    title = "Table 17. Position on C-Real without some dimensions in the encoder"
    return found.table(title, ["Ablation", "k"], cells, 3)


def table29(found: Findings) -> Table:
    model, cells = found.untuned, {}
    for domain in DOMAINS:
        cells[domain,] = {"Identity chance": _chance(model, "identity", domain)} | {
            f"{target.capitalize()}, {name}": model(target, domain, "projector", variant=name)
            for target, name in product(_TARGETS[::-1], CONSTRUCTIONS)
        }
    return found.table("Table 29. Probes (%) after the projector", ["Domain"], cells)


def table30(found: Findings) -> Table:
    model = found.untuned
    cells = {(x,): {k: model("gap", x, variant=k) for k in model.variants("gap")} for x in DOMAINS}
    title = "Table 30. Direction (%) from frames k apart, after the projector"
    notes = ["The mean over a clip of T frames telescopes, so gaps k and T - k give one probe."]
    return found.table(title, ["Domain"], cells, notes=notes)


def table31(found: Findings) -> Table:
    model = found.untuned
    cells = {
        (x,): {"Forward": model("gap", x, variant="k=1"), "Reversed": model("reversed", x)}
        for x in DOMAINS
    }
    title = "Table 31. Direction (%) from deltas, with time reversed, after the projector"
    return found.table(title, ["Domain"], cells)


def transfer(model: Measured) -> Measure:
    return mean(model("transfer", domain) for domain in OOD)


def table44(found: Findings) -> Table:
    cells = {
        (model.spec.label,): {"OOD Avg.": transfer(model), "C-Real": model("transfer", "C-Real")}
        for model in found.models
    }
    title = "Table 44. A probe (%) of P-Syn's deltas on other domains, after the projector"
    return found.table(title, ["method"], cells)
