"""Diagnose and repair directional motion blindness in Video-LLMs.

The names here are the public interface. Every submodule is internal.
"""

from motionlens.core.errors import InputError
from motionlens.evaluation.choices import parse_choice
from motionlens.motion.descriptors import describe_motion
from motionlens.training.rewards import score_trace
from motionlens.video.reading import read_clip

__all__ = ["InputError", "describe_motion", "parse_choice", "read_clip", "score_trace"]
