"""Linear probes, by the protocol of Table 8. Probes of one shape are fitted as one problem.

AdamW treats each weight alone, and the loss is a sum over the probes, so each ends where it would
by itself. They start from zero, since the problem is convex.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import one_hot

from motionlens.analysis.measures import Array, Measure, share
from motionlens.analysis.protocol import Probe
from motionlens.models.threads import on_free_cores

_BYTES_AT_ONCE = 2**29  # of features: at the paper's size, one layer's visual tokens fill it


@dataclass(frozen=True)
class Linear:
    """A fitted probe, with the fitting split's standardisation."""

    centre: Array
    scale: Array
    weight: Array  # (width, classes)
    bias: Array

    def predict(self, features: Array) -> Array:
        return np.argmax((features - self.centre) / self.scale @ self.weight + self.bias, axis=1)


def fit(features: Array, targets: Array, classes: int, protocol: Probe) -> list[list[Linear]]:
    """Fit a probe for each of `features` (sets, rows, width) and `targets` (labellings, rows)."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    inputs, labels = torch.tensor(features, device=device), torch.tensor(targets, device=device)
    inputs.sub_(centre := inputs.mean(dim=1, keepdim=True))
    scale = inputs.square().mean(dim=1, keepdim=True).sqrt()
    scale[inputs.amax(dim=1, keepdim=True) == inputs.amin(dim=1, keepdim=True)] = 1
    inputs.div_(scale)

    sets, rows, width = inputs.shape
    # With the few classes as rows, the products take a fifth of the time.
    weight = inputs.new_zeros(sets, len(labels) * classes, width)
    bias = inputs.new_zeros(sets, len(labels) * classes, 1)
    wanted = one_hot(labels, classes).mT.flatten(0, 1).to(inputs)
    optimiser = torch.optim.AdamW(
        [weight, bias], protocol.learning_rate, weight_decay=protocol.weight_decay, fused=True
    )
    shown = inputs.new_empty(0)  # reused: new memory for each batch costs more than its products
    with on_free_cores() as threads:
        for batch in batch_order(rows, protocol):
            threads.adapt()
            torch.index_select(inputs, 1, batch.to(device), out=shown.resize_(0))
            chances = bias.baddbmm(weight, shown.mT).unflatten(1, (-1, classes)).softmax(dim=2)
            # Cross-entropy's gradient is written out, since autograd would take longer than it.
            errors = (chances.flatten(1, 2) - wanted[:, batch]) / len(batch)
            weight.grad, bias.grad = errors @ shown, errors.sum(dim=2, keepdim=True)
            optimiser.step()

    parts = (x.cpu().numpy() for x in (centre, scale, weight.mT, bias.mT))
    spans = [slice(at, at + classes) for at in range(0, len(labels) * classes, classes)]
    return [
        [Linear(mean, spread, matrix[:, span], offsets[:, span]) for span in spans]
        for mean, spread, matrix, offsets in zip(*parts, strict=True)
    ]


def batch_order(rows: int, protocol: Probe) -> Iterator[torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    for _ in range(protocol.epochs):
        yield from torch.randperm(rows, generator=generator).split(protocol.batch_size)


def probe(
    features: Iterable[Array], rows: pd.DataFrame, target: str, protocol: Probe
) -> Iterator[tuple[Linear, Measure]]:
    """Yield a probe of `target`, and its held-out accuracy, for each of `features` (rows, ...)."""
    held_out, labels = rows["held_out"].to_numpy(), rows[target].to_numpy()
    shuffled, rng = labels.copy(), np.random.default_rng(0)
    for side in held_out, ~held_out:
        shuffled[side] = rng.permutation(labels[side])
    targets, tested = np.stack([labels, shuffled])[:, ~held_out], rows[held_out]

    for group in _groups(each.reshape(len(each), -1) for each in features):
        fitting = np.stack([each[~held_out] for each in group])
        probes = fit(fitting, targets, int(labels.max()) + 1, protocol)
        for each, (true, control) in zip(group, probes, strict=True):
            right = true.predict(each[held_out]) == labels[held_out]
            by_chance = np.mean(control.predict(each[held_out]) == shuffled[held_out])
            measure = share(right, tested["scene"], tested.get("weight"))
            yield true, replace(measure, shuffled=100 * float(by_chance))


def _groups(features: Iterable[Array]) -> Iterator[list[Array]]:
    for _, alike in groupby(features, key=np.shape):
        for first in alike:
            yield [first, *islice(alike, max(0, _BYTES_AT_ONCE // first.nbytes - 1))]  # noqa: B031
