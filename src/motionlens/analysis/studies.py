"""Which analyses each study runs. None loads a model."""

from collections.abc import Iterator

from motionlens.analysis import binding, deltas
from motionlens.analysis.concepts import concepts
from motionlens.analysis.measures import Finding
from motionlens.analysis.position import position
from motionlens.analysis.store import Store
from motionlens.core.stages import Analyse


def analyse(stage: Analyse) -> Iterator[Finding]:
    stores = {domain: Store(probed, stage.held_out) for domain, probed in stage.stores.items()}
    if stage.study == "concepts":
        yield from concepts(stores, stage.layer)
    elif stage.study == "transfer":
        yield from deltas.transfer(stores, stage.probe)
    for domain, store in stores.items():
        if stage.study == "readout":
            yield from binding.readout(domain, store, stage.probe)
        elif stage.study == "visual":
            yield from binding.visual(domain, store, stage.probe)
        elif stage.study == "perception":
            yield from deltas.constructions(domain, store, stage.probe)
            yield from deltas.gaps(domain, store, stage.probe)
            yield from deltas.discriminative_dimensions(domain, store)
            yield from position(domain, store)
