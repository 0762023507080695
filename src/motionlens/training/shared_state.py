"""Training within a caller's process, whose own Trainer and random numbers must not notice."""

import gc
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from accelerate.state import AcceleratorState, GradientState, PartialState


@contextmanager
def left_as_it_was() -> Iterator[None]:
    """Restore the generators that a Trainer seeds, and accelerate's shared state."""
    shared = [x._shared_state for x in (AcceleratorState, GradientState, PartialState)]
    kept, python, numpy = list(map(dict, shared)), random.getstate(), np.random.get_state()
    thresholds = gc.get_threshold()
    try:
        with torch.random.fork_rng():
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        gc.set_threshold(*thresholds)
        for state, before in zip(shared, kept, strict=True):
            state.clear()
            state.update(before)
