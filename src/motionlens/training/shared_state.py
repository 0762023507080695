"""Working within a caller's process, whose own Trainer and random numbers must not notice."""

import gc
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from accelerate.state import AcceleratorState, GradientState, PartialState
from transformers import logging


@contextmanager
def left_as_it_was() -> Iterator[None]:
    """Restore the global generators, accelerate's shared state and the progress bars."""
    shared = [x._shared_state for x in (AcceleratorState, GradientState, PartialState)]
    kept, python, numpy = list(map(dict, shared)), random.getstate(), np.random.get_state()
    thresholds, has_bars = gc.get_threshold(), logging.is_progress_bar_enabled()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count()), device_type="cuda"):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        gc.set_threshold(*thresholds)
        if has_bars and not logging.is_progress_bar_enabled():
            logging.enable_progress_bar()
        for state, before in zip(shared, kept, strict=True):
            state.clear()
            state.update(before)
