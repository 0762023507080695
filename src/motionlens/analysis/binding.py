"""The binding gap: direction by probe at each tap, against the lens and the model's own answer."""

from collections.abc import Iterator

import numpy as np

from motionlens.analysis.deltas import CONSTRUCTIONS
from motionlens.analysis.measures import Finding, Key, Measure, share
from motionlens.analysis.probes import probe
from motionlens.analysis.protocol import Probe
from motionlens.analysis.store import Store
from motionlens.evaluation.headings import parse_direction


def visual(domain: str, store: Store, protocol: Probe) -> Iterator[Finding]:
    """Probe for direction in the frames at the encoder, the projector and each layer.

    The paper stacks them. Their difference has lost the appearance, and so takes far fewer clips.
    """
    taps = [("encoder", 0), ("projector", 0), *(("visual", layer) for layer in store.layers)]
    has_deltas = store.read("projector").shape[1] > 1
    for name in ["Stack", "Delta"] if has_deltas else ["Stack"]:
        states = (CONSTRUCTIONS[name](store.read(tap, layer or None)) for tap, layer in taps)
        found = probe(states, store.clips, "direction", protocol)
        for (tap, layer), (_, measure) in zip(taps, found, strict=True):
            yield Key("probe", domain, tap, layer, name), measure


def readout(domain: str, store: Store, protocol: Probe) -> Iterator[Finding]:
    """Measure the probe and lens at each layer, and the replies, for each format of question."""
    for task, rows in store.questions.groupby("task", sort=False):
        fitting, tested = rows[~rows["held_out"]], rows[rows["held_out"]]
        weights = tested.get("weight")
        states = (store.read("readout", layer)[rows.index] for layer in store.layers)
        found = probe(states, rows, "direction", protocol)
        for layer, (linear, measure) in zip(store.layers, found, strict=True):
            key = Key("probe", domain, "readout", layer, task)
            yield key, measure
            hidden = store.read("readout", layer)
            means = [hidden[x.index].mean(axis=0) for _, x in fitting.groupby("direction")]
            agreed = np.sum(linear.predict(np.stack(means)) == np.unique(fitting["direction"]))
            yield key._replace(name="vectors classified"), Measure.plain(agreed)
            if store.has("lens") and store.examples[rows.index[0]].lettered:
                right = store.read("lens", layer)[tested.index].argmax(axis=1) == tested["letter"]
                yield key._replace(name="lens"), share(right, tested["scene"], weights)

        examples = [store.examples[row] for row in tested.index]
        said = [_direction_in(store, row) for row in tested.index]
        right = np.array([x == y.answer.lower() for x, y in zip(said, examples, strict=True)])
        unparsed = np.array([direction is None for direction in said])
        yield Key("answers", domain, variant=task), share(right, tested["scene"], weights)
        yield Key("unparsed", domain, variant=task), share(unparsed, tested["scene"])


def _direction_in(store: Store, row: int) -> str | None:
    reply, example, is_cut = store.replies[row], store.examples[row], row in store.cut
    if not example.options:  # of a cut reply, only the whole sentences are read
        return parse_direction(reply.rpartition(".")[0] if is_cut else reply)
    picked = store.picked(row)
    return None if picked is None else example.options[picked].lower()
