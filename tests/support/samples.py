"""Real annotation files, where there are any."""

import os

import pytest

SAMPLES = os.environ.get("MOTIONLENS_SAMPLES")
needs_samples = pytest.mark.skipif(not SAMPLES, reason="MOTIONLENS_SAMPLES is not set")
