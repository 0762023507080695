"""A scene with the order in which its frames are shown. It turns questions into Examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motionlens.core.example import ClipSource, Example
from motionlens.synth import questions, varied
from motionlens.synth.scene import Scene

_QUESTIONS = questions.QUESTIONS | varied.QUESTIONS


@dataclass(frozen=True)
class ShownScene:
    scene_name: str
    name: str
    scene: Scene
    shown: int
    backwards: bool = False

    def reversed(self) -> "ShownScene":
        return replace(self, name=f"{self.name}-reversed", backwards=not self.backwards)

    def ask(self, task: str, seed: Sequence[int]) -> Example:
        """Build an Example. Shots asked with one seed get the same wording and order of options."""
        played = self.scene.reversed() if self.backwards else self.scene
        question = _QUESTIONS[task](played, np.random.default_rng(seed))
        step = -1 if self.backwards else 1
        order, track = tuple(range(self.shown))[::step], self.scene.track(self.shown)[::step]
        source = ClipSource("scene", self.scene.to_json(), self.shown, order)
        return Example(self.scene_name, self.name, source, task, *question, track=track)
