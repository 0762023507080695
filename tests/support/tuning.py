"""A quick recipe, and ways to look at what it trains."""

from transformers import TrainerCallback

from motionlens.core.files import read_json
from motionlens.evaluation.asking import ask
from motionlens.settings.recipe import Lora, Recipe

SMALL_RECIPE = Recipe(
    lora=Lora(rank=2, alpha=4),
    learning_rate=1e-2,
    projector_learning_rate=1e-2,
    head_learning_rate=1e-2,
    batch_size=2,
    micro_batch_size=2,
    motion_loss_weight=1,
)


def losses(adapter):
    return [step["loss"] for step in read_json(adapter / "losses.json")]


def scores(backbone, examples):
    return [score for record in ask(backbone, examples, 1) for score in record.option_scores]


class Interrupt(TrainerCallback):
    def __init__(self, step=None):
        self.step, self.seen = step, []

    def on_step_begin(self, args, state, control, **kwargs):
        self.seen.append(state.global_step)
        if state.global_step == self.step:
            raise KeyboardInterrupt
