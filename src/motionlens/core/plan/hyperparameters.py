"""What Table 6 says of the full fine-tuning."""

from math import ceil

from motionlens.core.settings import Settings

FULL = "full_deltadirect"


def hyperparameters(settings: Settings) -> dict[str, str]:
    if not (experiment := settings.tunings.get(FULL)):
        return {}
    recipe, mix = experiment.training, settings.mixes.get(experiment.mix or "", ())
    synthetic = sum(stage.scenes * stage.visits for stage in mix)
    samples = synthetic + experiment.videochat2_rows
    values = {
        "Model": settings.model_of(FULL).name,
        "Epochs": recipe.epochs,
        "Total steps": ceil(recipe.epochs * samples / recipe.batch_size),
        "LR (LLM)": recipe.learning_rate,
        "LR (projector)": recipe.projector_learning_rate,
        "LR (vision tower)": recipe.encoder_learning_rate or "frozen",
        "LR schedule": recipe.schedule,
        "Warmup ratio": recipe.warmup,
        "Optimizer": f"AdamW, with betas {recipe.betas} and no weight decay",
        "Per-device batch size": recipe.micro_batch_size,
        "Effective batch size": recipe.batch_size,
        "Precision": settings.model_of(FULL).precision,
        "Frames": settings.clips_of(FULL).shown,
        "Training samples": samples,
        "MoDirect-Inst": synthetic,
        "VideoChat2-IT": experiment.videochat2_rows,
    }
    return {name: str(value) for name, value in values.items()}
