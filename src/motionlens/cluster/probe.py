"""A short job that tries what training needs, on the GPUs that training would get."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from motionlens.core.files import write_json
from motionlens.training import ranks


def probe(output: Path, paths: list[Path], gpus: int, nodes: int) -> None:
    """Write what each rank finds. It fails only if the ranks cannot meet."""
    gpus = max(1, gpus)
    if not ranks.is_rank():
        output.parent.mkdir(parents=True, exist_ok=True)
        ranks.launch(gpus, nodes, shared=output.parent)
        return
    with ranks.as_rank() as rank:
        found: list[Any] = [None] * distributed.get_world_size()
        distributed.all_gather_object(found, _look(paths))
        if rank == 0:
            write_json(output, found)


def _look(paths: list[Path]) -> dict[str, Any]:
    on_gpu = torch.cuda.is_available()
    ones = torch.ones(8, 8, dtype=torch.bfloat16, device="cuda" if on_gpu else "cpu")
    total = (ones @ ones).float()
    distributed.all_reduce(total)
    return {
        "gpu": torch.cuda.get_device_name() if on_gpu else None,
        "allotted": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "bfloat16": on_gpu and torch.cuda.is_bf16_supported(including_emulation=False),
        "all_reduce": bool((total == 8 * distributed.get_world_size()).all()),
        "unseen": [str(path) for path in paths if not path.exists()],
    }
