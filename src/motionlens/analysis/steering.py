"""The magnitude intervention of appendix D.8, with its controls.

Only the readout is changed, so a clip passes the decoder once. Each intervention then costs one
more token: a copy of the readout, which attends to the prompt before it and to itself.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from motionlens.analysis.concepts import Concept
from motionlens.analysis.labels import OPPOSITES
from motionlens.analysis.measures import Array
from motionlens.analysis.protocol import INTERVENTIONS, SteerTo, sweep
from motionlens.analysis.recording import after_each_layer
from motionlens.analysis.store import Store
from motionlens.core.example import Example
from motionlens.core.files import digest_text
from motionlens.core.modirect import CARDINALS
from motionlens.core.records import Record
from motionlens.evaluation.asking import Packed, pack
from motionlens.models.backbone import Backbone
from motionlens.models.frames import Questions
from motionlens.models.generation import prefill
from motionlens.models.packing import Batch
from motionlens.models.passes import in_passes


@dataclass(frozen=True)
class Geometry:
    """One layer's concept vectors and scales, from the fitting split."""

    direction: Concept  # in the steered domain
    magnitudes: Array  # that each direction is steered to
    norm: float  # of the source domain's states

    @classmethod
    def fit(cls, store: Store, source: Store, layer: int, to: SteerTo = "mean") -> "Geometry":
        (direction, _), (target, states) = _direction(store, layer), _direction(source, layer)
        own = np.linalg.norm(target.vectors[0], axis=1)
        magnitudes = own if to == "own" else np.full_like(own, target.magnitude[0])
        return cls(direction, magnitudes, float(np.linalg.norm(states, axis=1).mean()))

    def restored(self, state: Array, axis: Array, magnitude: float) -> Array:
        """Set a state's component along `axis` to a magnitude of the source domain (Eq. 7, 8)."""
        return state + (magnitude - (state - self.direction.centre[0]) @ axis) * axis

    def towards(self, state: Array, direction: int) -> Array:
        return self.restored(state, self.direction.axes[0, direction], self.magnitudes[direction])


def _direction(store: Store, layer: int) -> tuple[Concept, Array]:
    rows = store.questions[~store.questions["held_out"]]
    states = store.read("readout", layer)[rows.index]
    return Concept.fit(states, rows["direction"].to_numpy(), np.ones((1, len(rows)))), states


def _truth(example: Example) -> int:
    return CARDINALS.index(example.answer.lower())


def _random_axis(state: Array, example: Example) -> Array:
    """Draw a unit vector, seeded by the question so that it does not depend on the batch."""
    axis = np.random.default_rng(int(digest_text(example.id), 16)).normal(size=len(state))
    return axis / np.linalg.norm(axis)


Edit = Callable[[Geometry, Array, Example], Array]
EDITS: dict[str, Edit] = {
    "Canonical": lambda at, state, example: at.towards(state, _truth(example)),
    "Random": lambda at, state, x: at.restored(state, _random_axis(state, x), at.magnitudes.mean()),
    "Magnitude-only": lambda at, state, _: state * at.norm / np.linalg.norm(state),
    "Wrong-anti": lambda at, state, example: at.towards(state, OPPOSITES[_truth(example)]),
    "Label-free": lambda at, state, _: at.towards(state, at.direction.classify(state[None])[0]),
}


class Intervention(NamedTuple):
    edit: Edit
    layers: Mapping[int, Geometry]


def interventions(
    store: Store, source: Store, layer: int, to: SteerTo = "mean"
) -> dict[str, Intervention]:
    """Build the interventions of Table 27 at `layer`, and of Table 28 around it."""
    store.require(layer)
    swept = sweep(layer, len(store.layers))
    fitted = {x: Geometry.fit(store, source, x, to) for x in set().union(*swept.values())}
    control, *edits = INTERVENTIONS
    trials = {control: Intervention(EDITS["Canonical"], {})}
    for name in edits:
        trials[name] = Intervention(EDITS[name], {layer: fitted[layer]})
    for name, layers in swept.items():
        trials[name] = Intervention(EDITS["Canonical"], {x: fitted[x] for x in layers})
    return trials


@torch.no_grad()
def steer(
    backbone: Backbone,
    examples: Questions,
    trials: Mapping[str, Intervention],
    cache: Path | None = None,
) -> list[Record]:
    """Record the option scores of each question under each trial, whose name becomes its task."""
    passes = in_passes(
        backbone, examples, lambda x: _steer(backbone, pack(backbone, x, cache), trials)
    )
    return list(chain.from_iterable(passes))


def _steer(backbone: Backbone, packed: Packed, trials: Mapping[str, Intervention]) -> list[Record]:
    _, keys = prefill(backbone, packed.batch)
    copies = [
        (row, at * len(trials) + offset, asked, name)
        for row, questions in enumerate(packed.asked)
        for at, asked in enumerate(questions)
        for offset, name in enumerate(trials)
    ]

    def intervene(layer: int, hidden: Tensor) -> None:
        for row, column, asked, name in copies:
            if geometry := trials[name].layers.get(layer):
                state = hidden[row, column].float().cpu().numpy()
                edited = trials[name].edit(geometry, state, asked.example)
                hidden[row, column] = torch.from_numpy(edited).to(hidden)

    with after_each_layer(backbone, intervene):
        hidden = backbone.decode(_copies_of_readouts(packed, len(trials)), keys)
    log_probs = backbone.logits(hidden).log_softmax(dim=-1)
    return [
        Record.of(
            replace(asked.example, task=name),
            reply="",
            frame_times=packed.loaded.clips[row].times,
            prompt_hash=asked.prompt_hash,
            option_scores=tuple(log_probs[row, column, asked.deciding_tokens].tolist()),
        )
        for row, column, asked, name in copies
    ]


def _copies_of_readouts(packed: Packed, count: int) -> Batch:
    batch, device = packed.batch, packed.batch.bias.device
    places = [torch.tensor([x.readout for x in row], device=device) for row in packed.asked]
    tips = pad_sequence(places, batch_first=True).repeat_interleave(count, dim=1)
    rows = torch.arange(len(tips), device=device)[:, None]
    before = batch.bias[rows, tips].scatter(2, tips[..., None], -torch.inf)
    itself = torch.eye(tips.shape[1]).log().to(before).expand(len(tips), -1, -1)
    bias = torch.cat([before, itself], dim=2)
    return Batch(batch.embeddings[rows, tips], batch.positions[rows, tips], bias, batch.videos)
