"""The rows of results/speed.csv."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from motionlens.core.errors import InputError
from motionlens.core.files import write_json
from motionlens.core.progress import track
from motionlens.models.checkpoints import read_config
from motionlens.studies.speed import (
    busy,
    decoding,
    evaluating,
    generating,
    loading,
    probing,
    rates,
    reinforcing,
    tuning,
)
from motionlens.studies.speed.architectures import write_random
from motionlens.studies.speed.settings import FORMAT, Benchmark
from motionlens.studies.speed.timing import Case, compare, in_fresh_process, timed

_OURS, _BASELINE = (partial(x, rotations=4) for x in (evaluating.ours, evaluating.baseline))


def _loading(workload: loading.Workload) -> Case:
    ours, baseline = (partial(x, workload=workload) for x in (loading.ours, loading.baseline))
    return Case(ours, baseline, tolerance=1)


CASES = {
    "evaluate": Case(_OURS, _BASELINE, tolerance=0.01),
    "evaluate_cached": Case(partial(_OURS, cached=True), _BASELINE, tolerance=0.01),
    "evaluate_once": Case(partial(_OURS, rotations=1), partial(_BASELINE, rotations=1), 0.01),
    "generate": Case(generating.ours, generating.baseline, tolerance=1),
    "finetune": Case(tuning.ours, tuning.baseline, tolerance=1e-3),
    "gspo": Case(reinforcing.ours, reinforcing.baseline, tolerance=0.01),
    "probe": Case(probing.ours, probing.baseline, tolerance=1e-3),
    "decode": Case(decoding.ours, decoding.baseline, tolerance=1),
    "load_scenes": _loading(loading.rendered),
    "load_videos": _loading(loading.filmed),
    "busy": Case(busy.ours, busy.baseline, tolerance=1e-3),
}


def measure(settings: Benchmark, checkpoint: Path | None, output: Path) -> dict[str, Any]:
    """Write every timing to `output`, and return the notes on them."""
    if not checkpoint:
        with TemporaryDirectory(dir=output.parent, prefix=".writing.") as folder:
            in_fresh_process(write_random, settings, Path(folder))
            return measure(settings, Path(folder), output)
    if (family := read_config(checkpoint, settings.name)["model_type"]) != "smolvlm":
        cause = f"speed.csv has baselines for SmolVLM alone, and not for {family}"
        raise InputError(f"model: {cause}; choose one of those, or set speed.random")
    applies = {"decode": bool(find_spec("decord")), "busy": not torch.cuda.is_available()}
    cases = {name: case for name, case in CASES.items() if applies.get(name, True)}
    if settings.precision != "float32":  # whose rounding would hide a wrong result
        check = settings.model_copy(update={"precision": "float32", "videos": 2})
        list(compare(cases, check, checkpoint))
    repeats = track(range(settings.repeats), "Timing")
    measured = {
        "format": FORMAT,
        "laps": [row for _ in repeats for row in compare(cases, settings, checkpoint)],
        "clips_a_second": in_fresh_process(rates.clips_a_second, settings, checkpoint),
        "share_of_peak": in_fresh_process(rates.share_of_peak, settings, checkpoint),
        "scaling": [_scaled(settings, checkpoint, factor) for factor in (1, 10)],
        "machine": in_fresh_process(rates.machine, settings, checkpoint),
    }
    write_json(output, measured)
    return {"notes": [] if "decode" in cases else ["Install decord for the row decode."]}


def _scaled(settings: Benchmark, checkpoint: Path, factor: int) -> dict[str, float]:
    more = settings.model_copy(update={"videos": factor * settings.videos})
    seconds, peak_mb, _ = in_fresh_process(timed, more, checkpoint, evaluating.as_a_job)
    return {"videos": more.videos, "seconds": seconds, "peak_mb": peak_mb}
