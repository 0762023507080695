"""Which analyses each suite runs. None loads a model."""

from collections.abc import Iterator, Mapping

from motionlens.analysis import binding, deltas
from motionlens.analysis.concepts import concepts
from motionlens.analysis.kinds import along_the_model
from motionlens.analysis.measures import ABSENT, Finding, Measure
from motionlens.analysis.position import position
from motionlens.analysis.protocol import Probe, Suite
from motionlens.analysis.store import Store

_FUSED = "The model fuses its frames into one, so they have no differences; raise clips.shown to 3"


def analyse(
    suite: Suite, stores: Mapping[str, Store], protocol: Probe | None, layer: int | None = None
) -> Iterator[Finding]:
    """Measure one model's stores, by domain. Concepts take a `layer`, and the others a probe."""
    (domain, store), *_ = stores.items()  # all that most suites are given
    if protocol is None:
        yield from concepts(stores, layer)
    elif suite == "readout":
        yield from binding.readout(domain, store, protocol)
    elif suite == "visual":
        yield from binding.visual(domain, store, protocol)
    elif suite == "kind":
        yield from along_the_model(domain, store, protocol)
    elif store.read("projector").shape[1] < 2:
        yield ABSENT, Measure.empty(_FUSED)
    elif suite == "transfer":
        yield from deltas.transfer(stores, protocol)
    else:
        yield from deltas.constructions(domain, store, protocol)
        yield from deltas.gaps(domain, store, protocol)
        yield from deltas.discriminative_dimensions(domain, store)
        yield from position(domain, store)
