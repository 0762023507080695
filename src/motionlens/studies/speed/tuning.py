"""Two learning rates on the same data, against Trainer with peft. Both give each step's loss."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from peft import LoraConfig, get_peft_model
from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

from motionlens.core.example import Example
from motionlens.core.files import read_json
from motionlens.models.features import fill_cache
from motionlens.settings.recipe import Lora, Recipe
from motionlens.studies.speed import plain
from motionlens.studies.speed.timing import Setup, Work
from motionlens.studies.speed.workload import questions
from motionlens.training.runs import SAVES
from motionlens.training.supervised import train

LORA = Lora(rank=16, alpha=32, dropout=0)
ROTATIONS = 2  # as the laptop recipe has them; a step is one clip with these

_RATES = (1e-4, 3e-4)


def ours(setup: Setup) -> Work:
    backbones = [setup.backbone() for _ in _RATES]
    examples, cache = questions(setup, ROTATIONS), setup.folder / "features"

    def work() -> list[float]:
        fill_cache(cache, backbones[0], examples, "Encoding")
        losses = []
        for rate in _RATES:
            output, scratch = (setup.folder / str(rate) / name for name in ("adapter", "work"))
            train(backbones.pop(), examples, _recipe(rate), output, scratch, 0, cache)
            losses += [step["loss"] for step in read_json(output / "losses.json")]
        return losses

    return work


def baseline(setup: Setup) -> Work:
    loaded, examples = [plain.load(setup) for _ in _RATES], questions(setup, ROTATIONS)
    return lambda: [
        loss for rate in _RATES for loss in _train_plainly(*loaded.pop(), examples, rate, setup)
    ]


def _recipe(rate: float) -> Recipe:
    return Recipe(
        lora=LORA,
        learning_rate=rate,
        projector_learning_rate=rate,
        schedule="linear",
        warmup=0,
        batch_size=1,
        micro_batch_size=1,
    )


def _train_plainly(
    model: Any, processor: Any, examples: Sequence[Example], rate: float, setup: Setup
) -> list[float]:
    set_seed(0)
    lora = LoraConfig(
        r=LORA.rank,
        lora_alpha=LORA.alpha,
        target_modules=r"model\.text_model\..*_proj",
        modules_to_save=["model.connector"],
    )
    arguments = TrainingArguments(
        output_dir=str(setup.folder / str(rate)),
        seed=0,
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        per_device_train_batch_size=ROTATIONS,
        learning_rate=rate,
        save_steps=1 / SAVES,
        save_total_limit=2,
        remove_unused_columns=False,
        **plain.trainer_arguments(setup),
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # as many as ours has
    collate = partial(_labelled, processor)
    trainer = Trainer(get_peft_model(model, lora), arguments, collate, examples)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    trainer.save_model()
    return [step["loss"] for step in trainer.state.log_history[:-1]]


def _labelled(processor: Any, examples: Sequence[Example]) -> Any:
    """Make a batch whose loss is on the letter and the end of the turn."""
    endings = [f" {x.right_reply}{processor.end_of_utterance_token}" for x in examples]
    batch = plain.inputs(processor, examples, endings)
    batch["labels"] = batch["input_ids"].clone()
    batch["labels"][:, :-2] = -100
    return batch
