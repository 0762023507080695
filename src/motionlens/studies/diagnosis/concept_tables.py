"""Tables of the concept vectors, and of steering with them (appendices D.7, D.8 and E.4)."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations, product

from motionlens.analysis.measures import Measure, mean
from motionlens.analysis.protocol import INTERVENTIONS
from motionlens.core.modirect import DOMAINS, LETTERS, OOD
from motionlens.report.table import Table
from motionlens.studies.diagnosis.findings import Findings, Measured

_PAIRS = tuple(combinations(DOMAINS, 2))
_NEAR = (-4, -1, 0, 2)  # the paper's layers 17, 20, 21 and 23
_CONTROLS = ("letter", "identity")
_ORACLE = (
    "Canonical and Wrong-anti use each clip's true direction, so they diagnose and do not repair. "
    "The vectors come from other clips."
)


def _by_domain(
    found: Findings, title: str, row: Callable[[Measured, str], dict[str, Measure]], decimals: int
) -> Table:
    cells = {(x.tuning, domain): row(x, domain) for x, domain in product(found.models, DOMAINS)}
    return found.table(title, ["method", "Domain"], cells, decimals)


def table21(found: Findings) -> Table:
    def row(model: Measured, domain: str) -> dict[str, Measure]:
        layers = found.layers(-11, -4, -1, 0, 2, 6)
        return {f"L{layer}": model.magnitude(domain, layer) for layer in layers} | {
            f"{name.capitalize()} L{layer}": model("magnitude", domain, layer=layer, variant=name)
            for name, layer in product(_CONTROLS, found.layers(0))
        }

    return _by_domain(found, "Table 21. Magnitudes of the concept vectors", row, 2)


def table22(found: Findings) -> Table:
    def row(model: Measured, domain: str) -> dict[str, Measure]:
        return {
            f"{name.capitalize()} L{layer}": model("overlap", domain, layer=layer, variant=name)
            for name, layer in product(_CONTROLS, found.layers(*_NEAR))
        }

    return _by_domain(found, "Table 22. Absolute cosines of direction with the controls", row, 3)


def table23(found: Findings) -> Table:
    def row(model: Measured, domain: str) -> dict[str, Measure]:
        axes = {"Left-right": "left", "Up-down": "up"}
        return {
            f"{axis} L{layer}": model("antipodes", domain, layer=layer, variant=axes[axis])
            for axis, layer in product(axes, found.layers(*_NEAR))
        }

    return _by_domain(found, "Table 23. Cosines between opposite directions", row, 3)


def table24(found: Findings) -> Table:
    def row(model: Measured, domain: str) -> dict[str, Measure]:
        layers, probed = found.layers(*_NEAR), {"Count": "vectors classified", "Probe": "probe"}
        return {f"Axis L{x}": model("axis classifier", domain, layer=x) for x in layers} | {
            f"{column} L{layer}": model(probed[column], domain, "readout", layer, LETTERS)
            for column, layer in product(probed, layers)
        }

    title = "Table 24. Axis classifier (%), vectors that the probe agrees with, and probe (%)"
    return _by_domain(found, title, row, 1)


def alignment(model: Measured, layer: int, pairs: Iterable[tuple[str, str]] = _PAIRS) -> Measure:
    return mean(model("alignment", one, layer=layer, variant=other) for one, other in pairs)


def table25(found: Findings) -> Table:
    layer, rows = found.layer(), {f"{one}, {other}": [(one, other)] for one, other in _PAIRS}
    cells = {
        (name,): {model.tuning: alignment(model, layer, pairs) for model in found.models}
        for name, pairs in (rows | {"Mean": list(_PAIRS)}).items()
    }
    title = f"Table 25. Cosines between the domains' concept vectors{found.at_layer}"
    return found.table(title, ["Domain pair"], cells, 3)


def table26(found: Findings) -> Table:
    layers = {x.spec.backbone: found.layer(x.spec.backbone) for x in found.models}
    cells = {
        (name,): {"Cross-domain cosine": alignment(model, layer)}
        for model, (name, layer) in zip(found.models, layers.items(), strict=True)
    }
    notes = [f"{name} is read at layer {layer}." for name, layer in layers.items() if layer]
    title = "Table 26. Alignment across domains after tuning"
    return found.table(title, ["Backbone"], cells, 2, notes)


def steering_gain(
    model: Measured, domain: str, trial: str, over: str = INTERVENTIONS[0]
) -> Measure:
    return model("accuracy", domain, variant=trial) - model("accuracy", domain, variant=over)


def _steered(found: Findings, title: str, label: str, trials: Iterable[str]) -> Table:
    model, cells = found.plain, defaultdict[tuple[str], dict[str, Measure]](dict)
    for trial, domain in product(trials, OOD):
        cells[trial,][domain] = model("accuracy", domain, variant=trial)
        cells[trial,][f"{domain} gain"] = steering_gain(model, domain, trial)
    return found.table(title, [label], cells, notes=[f"The tuning is {model.tuning}. {_ORACLE}"])


def table27(found: Findings) -> Table:
    title = f"Table 27. Accuracy (%) of the option scores when steering{found.at_layer}"
    return _steered(found, title, "Axis type", INTERVENTIONS)


def table28(found: Findings) -> Table:
    swept = [x for x in found.plain.variants("accuracy") if x not in INTERVENTIONS[1:]]
    title = "Table 28. Accuracy (%) of the option scores under canonical steering at each layer"
    return _steered(found, title, "Layer", swept)


def magnitude_change(found: Findings, domain: str) -> Measure:
    """Return the repair's change to plain tuning's magnitude, in percent."""
    plain, repaired = (x.magnitude(domain, found.layer()) for x in (found.plain, found.repaired))
    return (repaired / plain - 1) * 100


def table45(found: Findings) -> Table:
    cells = {
        (domain,): {model.tuning: model.magnitude(domain, found.layer()) for model in found.tuned}
        | {"Change (%)": magnitude_change(found, domain)}
        for domain in DOMAINS
    }
    title = f"Table 45. Magnitudes of the direction's concept vectors{found.at_layer}"
    return found.table(title, ["Domain"], cells, 2)
