"""What the stages that have yet to run will cost, and what each estimate rests on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from motionlens.core import stages
from motionlens.core.catalogue import DATASETS
from motionlens.core.files import read_json
from motionlens.core.plan import Plan
from motionlens.core.plan.census import most_pairs
from motionlens.core.plan.sizes import shards_of, size_of, work_of
from motionlens.core.provenance import FILE
from motionlens.core.recipe import Recipe
from motionlens.core.stages import Stage
from motionlens.core.stages.census import JudgeServed

# Appendix A.3.1 of arXiv 2605.22823: about 7 hours on 6 A6000s, for 100,000 clips of 8 frames.
_TRAINING_SECONDS_A_FRAME = 7 * 6 * 3600 / (100_000 * 8)
_PAPERS_BILLIONS = 7
_PUBLISHED = "the paper's 42 A6000-hours for 100,000 clips and 7B weights, scaled"


class Estimate(NamedTuple):
    amount: float
    basis: str


def totals(estimates: Iterable[Estimate]) -> list[Estimate]:
    sums: dict[str, float] = defaultdict(float)
    for amount, basis in estimates:
        sums[basis] += amount
    return [Estimate(amount, basis) for basis, amount in sums.items()]


def jobs(plan: Plan, pending: Sequence[Stage]) -> Counter[str]:
    """By kind of stage, with a job for each shard."""
    counts: Counter[str] = Counter()
    for stage in pending:
        if isinstance(stage, stages.Sharded):
            counts[stage.kind] += len(shards_of(plan, stage))
        else:
            counts[stage.kind] += 1
    return counts


def gpu_hours(plan: Plan, pending: Sequence[Stage]) -> Iterator[Estimate]:
    measured = _measured(plan)
    for stage in pending:
        if isinstance(stage, stages.ModelStage):
            size, model, billions = work_of(plan, stage), stage.model, _billions(plan, stage.model)
        elif isinstance(stage, stages.RunLmmsEval):
            task = plan.stages[stage.task.parent]
            assert isinstance(task, stages.ExportTask)
            size, model, billions = size_of(plan, task.examples), stage.folder, _PAPERS_BILLIONS
        else:
            continue
        # lmms-eval runs the video again for each question.
        frames = size.frames * (size.questions if stage.kind == "lmms" else size.clips)
        if rate := measured.get((stage.kind, model)):
            basis = f"{stage.kind}: this model's finished jobs of the kind, on a GPU here"
        elif isinstance(stage, stages.Reinforce):
            rate = _TRAINING_SECONDS_A_FRAME * billions / _PAPERS_BILLIONS * stage.recipe.updates
            basis = "gspo: its updates as the paper's training, without the sampling; not measured"
        elif stage.kind == "training":
            rate = _TRAINING_SECONDS_A_FRAME * billions / _PAPERS_BILLIONS
            basis = f"training: {_PUBLISHED}"
        else:
            rate = _TRAINING_SECONDS_A_FRAME * billions / _PAPERS_BILLIONS / 3
            basis = f"{stage.kind}: a forward pass as a third of the paper's training; not measured"
        yield Estimate(frames * rate / 3600, basis)


def paid_calls(plan: Plan, pending: Sequence[Stage]) -> Iterator[Estimate]:
    """A job's check of its server, which is about eight calls, is left out."""
    for stage in pending:
        if isinstance(stage, stages.AskServed) and stage.served.paid:
            basis = f"{stage.served.model}: one for each question, less any stored replies"
            basis += ", and a second for a reply that needs room" * bool(stage.longest_reply)
            yield Estimate(size_of(plan, stage.examples).questions, basis)
        elif isinstance(stage, JudgeServed) and stage.served.paid:
            basis = f"{stage.served.model} as a judge: at most one for each pair, and a few checks"
            yield Estimate(most_pairs(plan.stages, stage), basis)


def gigabytes(plan: Plan, pending: Sequence[Stage]) -> Iterator[Estimate]:
    room = plan.settings.cache_gb
    for stage in pending:
        match stage:
            case stages.FetchModel(checkpoint=str(name)) if not Path(name).is_dir():
                basis = "weights: 2 bytes for each that the name states, or 7B; twice if converted"
                yield Estimate(2 * _billions(plan, stage.output), basis)
            case stages.FetchDataset(stand_in=False):
                basis = "datasets: our rough figures, not measured; twice while unpacking"
                yield Estimate(DATASETS[stage.name].gigabytes, basis)
            case stages.Train(recipe=Recipe(lora=lora)):
                basis = "training: its result and two checkpoints; rank 64 is 2.5% of the weights"
                trained = _billions(plan, stage.model) * (0.025 * lora.rank / 64 if lora else 1)
                yield Estimate(trained * (4 + 2 * 16), basis)
            case stages.Encode():
                size = size_of(plan, stage.examples)
                each = 0.8e-3 * ((stage.frame_size or 512) / 256) ** 2
                basis = "features: SmolVLM's 0.8 MB a frame at 256 px, none shared, up to cache_gb"
                yield Estimate(taken := min(room, size.clips * size.frames * each), basis)
                room -= taken
            case stages.StoreStates():
                size = size_of(plan, stage.examples)
                each = 28 * 3584 * 4e-9 * (_billions(plan, stage.model) / _PAPERS_BILLIONS) ** 0.5
                basis = (
                    "states: LLaVA-Video's 28 layers of 3,584 floats, scaled; twice while merging"
                )
                yield Estimate((size.clips * size.frames + size.questions) * each, basis)
            case stages.MakeEnvironment():
                yield Estimate(8, "lmms-eval's environment: our rough figure")


def _billions(plan: Plan, model: Path) -> float:
    """Of weights, as the checkpoint's name states them."""
    stage = plan.stages[model.parent]
    assert isinstance(stage, stages.FetchModel)
    if stage.random:
        return 0
    name = stage.assembled.decoder if stage.assembled else str(stage.checkpoint)
    stated = re.search(r"(\d+(?:\.\d+)?)([bm])\b", name.lower())
    return float(stated[1]) / (1000 if stated[2] == "m" else 1) if stated else _PAPERS_BILLIONS


def _measured(plan: Plan) -> dict[tuple[str, Path], float]:
    """GPU-seconds a frame, by kind and model. The slowest, since a resumed job seems short."""
    rates: dict[tuple[str, Path], float] = {}
    for stage in plan.stages.values():
        if isinstance(stage, stages.ModelStage) and (stage.folder / FILE).exists():
            facts, size = read_json(stage.folder / FILE), work_of(plan, stage)
            if facts.get("device") == "cuda" and size.clips > 1:
                rate = facts["seconds"] * facts.get("ranks", 1) / (size.clips * size.frames)
                rates[stage.kind, stage.model] = max(rate, rates.get((stage.kind, stage.model), 0))
    return rates
