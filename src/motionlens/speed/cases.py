"""The rows of results/speed.csv."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from motionlens.core.errors import InputError
from motionlens.core.files import write_json
from motionlens.core.progress import track
from motionlens.core.stages import Race
from motionlens.models.checkpoints import read_config
from motionlens.speed import decoding, evaluating, probing, rates, reinforcing, tuning
from motionlens.speed.racing import Case, alone, race


def _evaluate(rotations: int, cached: bool = False) -> Case:
    ours = partial(evaluating.ours, rotations=rotations, cached=cached)
    return Case(ours, partial(evaluating.baseline, rotations=rotations), tolerance=0.01)


CASES = {
    "evaluate": _evaluate(rotations=4),
    "evaluate_cached": _evaluate(rotations=4, cached=True),
    "evaluate_once": _evaluate(rotations=1),
    "finetune": Case(tuning.ours, tuning.baseline, tolerance=1e-3),
    "gspo": Case(
        reinforcing.ours, reinforcing.baseline, tolerance=0.05
    ),  # ours omits banned tokens
    "probe": Case(probing.ours, probing.baseline, tolerance=1e-3),
    "decode": Case(decoding.ours, decoding.baseline, tolerance=0),
}


def measure(stage: Race, checkpoint: Path, output: Path) -> dict[str, Any]:
    """Write every lap to `output`, and return the notes on them."""
    if (family := read_config(checkpoint, stage.name)["model_type"]) != "smolvlm":
        raise InputError(f"model: speed.csv has baselines for SmolVLM alone, and not for {family}")
    names = [name for name in CASES if name != "decode" or find_spec("decord")]
    laps = [race(x, CASES[x], stage, checkpoint) for x in track(names * stage.repeats, "Racing")]
    write_json(
        output,
        {
            "format": "speed/1",
            "laps": laps,
            "clips_a_second": alone(rates.clips_a_second, stage, checkpoint),
            "share_of_peak": alone(rates.share_of_peak, stage, checkpoint),
        },
    )
    return {"notes": [] if "decode" in names else ["Install decord for the row decode."]}
