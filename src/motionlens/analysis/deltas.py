"""What the frames hold alone, together and as differences (appendices D.3, D.9 and E.4)."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product

import numpy as np
from scipy import stats

from motionlens.analysis.measures import Array, Finding, Key, Measure, share
from motionlens.analysis.probes import probe
from motionlens.analysis.protocol import Probe
from motionlens.analysis.store import Store
from motionlens.core.modirect import SOURCE

# Each takes pooled frames (clips, steps, width).
CONSTRUCTIONS: dict[str, Callable[[Array], Array]] = {
    "Single": lambda frames: frames[:, frames.shape[1] // 2],
    "T-mean": lambda frames: frames.mean(axis=1),
    "Delta": lambda frames: frames[:, -1] - frames[:, 0],
    "Stack": lambda frames: frames,
    "Concat. Delta": lambda frames: np.diff(frames, axis=1),
}


def constructions(domain: str, store: Store, protocol: Probe) -> Iterator[Finding]:
    for tap, target in product(("encoder", "projector"), ("direction", "identity")):
        frames = store.read(tap)
        features = (make(frames) for make in CONSTRUCTIONS.values())
        found = probe(features, store.clips, target, protocol)
        for name, (_, measure) in zip(CONSTRUCTIONS, found, strict=True):
            yield Key(target, domain, tap, variant=name), measure
    yield Key("identities", domain), Measure.plain(store.clips["identity"].nunique())


def gaps(domain: str, store: Store, protocol: Probe) -> Iterator[Finding]:
    """Probe differences over each gap between frames, and the adjacent ones with time reversed."""
    frames, clips = store.read("projector"), store.clips
    distances = range(1, frames.shape[1])
    deltas = [(frames[:, gap:] - frames[:, :-gap]).mean(axis=1) for gap in distances]
    found = list(probe(deltas, clips, "direction", protocol))
    for gap, (_, measure) in enumerate(found, start=1):
        yield Key("gap", domain, variant=f"k={gap}"), measure
    tested = clips[clips["held_out"]]
    backwards = found[0][0].predict(-deltas[0][clips["held_out"]])
    yield Key("reversed", domain), share(backwards == tested["direction"], tested["scene"])


def discriminative_dimensions(domain: str, store: Store) -> Iterator[Finding]:
    """Rank the encoder's delta dimensions by F. A reversal only negates a delta, so is left out."""
    forwards = ~store.clips["backwards"].to_numpy()
    deltas = CONSTRUCTIONS["Delta"](store.read("encoder"))[forwards]
    f_values = anova(deltas, store.clips["direction"].to_numpy()[forwards])
    yield Key("top F", domain), Measure.plain(np.sort(f_values)[-50:].mean())
    yield Key("F above 5", domain), Measure.plain(int(np.sum(f_values > 5)))


def anova(features: Array, classes: Array) -> Array:
    """Compute each dimension's F statistic. One that never varies tells nothing, and has 0."""
    f_values = stats.f_oneway(*(features[classes == each] for each in np.unique(classes))).statistic
    return np.nan_to_num(f_values)


def transfer(stores: Mapping[str, Store], protocol: Probe) -> Iterator[Finding]:
    """Fit a probe to the source domain's deltas at the projector, and test it on each domain."""
    delta, source = CONSTRUCTIONS["Delta"], stores[SOURCE]
    ((linear, _),) = probe([delta(source.read("projector"))], source.clips, "direction", protocol)
    for domain, store in stores.items():
        tested = store.clips[store.clips["held_out"]]
        predicted = linear.predict(delta(store.read("projector"))[store.clips["held_out"]])
        yield Key("transfer", domain), share(predicted == tested["direction"], tested["scene"])
