"""A probe of every layer's readout, against one fit after another. Both give the weights."""

from functools import partial

import numpy as np
import torch
from torch import nn
from transformers import AutoConfig

from motionlens.analysis.measures import Array
from motionlens.analysis.probes import batch_order, fit
from motionlens.analysis.protocol import Probe
from motionlens.studies.speed.timing import Setup, Work

_CLASSES, _PROTOCOL = 4, Probe()
_ROUNDS = 10  # since one is over too soon to be timed


def ours(setup: Setup) -> Work:
    states, labels = _states(setup)
    fitting = partial(fit, states, labels[None], _CLASSES, _PROTOCOL)
    return lambda: [probe.weight for _ in range(_ROUNDS) for (probe,) in fitting()]


def baseline(setup: Setup) -> Work:
    states, labels = (torch.tensor(x, device=setup.device) for x in _states(setup))
    return lambda: [_fit_one(layer, labels) for _ in range(_ROUNDS) for layer in states]


def _states(setup: Setup) -> tuple[Array, Array]:
    """Draw random states in the model's shape. The time does not depend on their values."""
    decoder = AutoConfig.from_pretrained(setup.checkpoint, trust_remote_code=False).text_config
    rng, rows = np.random.default_rng(0), setup.settings.probe_rows
    shape = (decoder.num_hidden_layers, rows, decoder.hidden_size)
    return rng.standard_normal(shape, np.float32), rng.integers(_CLASSES, size=rows)


def _fit_one(states: torch.Tensor, labels: torch.Tensor) -> Array:
    states = (states - states.mean(dim=0)) / states.std(dim=0, correction=0)
    probe = nn.Linear(states.shape[1], _CLASSES, device=states.device)
    for weight in probe.parameters():
        nn.init.zeros_(weight)
    optimiser = torch.optim.AdamW(
        probe.parameters(), _PROTOCOL.learning_rate, weight_decay=_PROTOCOL.weight_decay
    )
    for batch in batch_order(len(states), _PROTOCOL):
        optimiser.zero_grad()
        nn.functional.cross_entropy(probe(states[batch]), labels[batch]).backward()
        optimiser.step()
    return probe.weight.detach().cpu().numpy().T
