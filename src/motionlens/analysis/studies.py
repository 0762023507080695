"""Which analyses each study runs. None loads a model."""

from collections.abc import Iterator

from motionlens.analysis import binding, deltas
from motionlens.analysis.concepts import concepts
from motionlens.analysis.measures import ABSENT, Finding, Measure
from motionlens.analysis.position import position
from motionlens.analysis.store import Store
from motionlens.core.stages import Analyse

_FUSED = "The model fuses its frames into one, so they have no differences; raise clips.shown to 3"


def analyse(stage: Analyse) -> Iterator[Finding]:
    stores = {domain: Store(probed, stage.held_out) for domain, probed in stage.stores.items()}
    (domain, store), *_ = stores.items()  # all that most studies are given
    protocol = stage.probe
    if protocol is None:
        yield from concepts(stores, stage.layer)
    elif stage.study == "readout":
        yield from binding.readout(domain, store, protocol)
    elif stage.study == "visual":
        yield from binding.visual(domain, store, protocol)
    elif store.read("projector").shape[1] < 2:
        yield ABSENT, Measure.empty(_FUSED)
    elif stage.study == "transfer":
        yield from deltas.transfer(stores, protocol)
    else:
        yield from deltas.constructions(domain, store, protocol)
        yield from deltas.gaps(domain, store, protocol)
        yield from deltas.discriminative_dimensions(domain, store)
        yield from position(domain, store)
