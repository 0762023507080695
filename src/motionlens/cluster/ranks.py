"""A job on several GPUs: one process starts a rank for each under torchrun, on every node."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from motionlens.core.errors import InputError

_MEETING = "MOTIONLENS_MEETING"  # a folder: ranks meet through files, so no port has to be free


def require_gpus(count: int) -> None:
    if not count:
        return
    import torch

    if (found := torch.cuda.device_count()) < count:
        raise InputError(
            f"this job was given {count} GPU(s), and torch {torch.__version__} finds {found}; "
            "`motionlens doctor --submit` checks --nv and the driver"
        )


def is_rank() -> bool:
    return _MEETING in os.environ


def launch(gpus: int, nodes: int, shared: Path) -> None:
    """Run this very command once for each of the node's GPUs. All nodes see the folder `shared`."""
    import torch
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main as torchrun

    if nodes > 1 and "SLURM_STEP_ID" not in os.environ:
        raise InputError("--nodes: start the command on every node, with srun")
    step = ".".join(
        os.environ.get(f"SLURM_{x}", "0") for x in ("JOB_ID", "RESTART_COUNT", "STEP_ID")
    )
    meeting = nullcontext(shared / f".meeting.{step}") if nodes > 1 else TemporaryDirectory()
    with meeting as folder:
        Path(folder).mkdir(exist_ok=True)
        os.environ[_MEETING] = str(Path(folder).absolute())
        os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
        os.environ["OMP_NUM_THREADS"] = str(max(1, torch.get_num_threads() // gpus))
        if nodes == 1:
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        options = {
            "nnodes": nodes,
            "nproc-per-node": gpus,
            "rdzv-backend": "c10d",
            "rdzv-endpoint": f"{folder}/nodes",
            "rdzv-conf": "store_type=file",
        }
        try:
            arguments = [f"--{key}={value}" for key, value in options.items()]
            torchrun([*arguments, "--module", "motionlens", *sys.argv[1:]])
        except ChildFailedError as error:
            rank, failure = error.get_first_failure()
            raise InputError(f"rank {rank} ended with status {failure.exitcode}") from error


@contextmanager
def joined() -> Iterator[int]:
    """Join the other ranks on this one's GPU, and yield its number."""
    import torch
    from torch import distributed

    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if on_gpu := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    else:
        os.environ["DS_ACCELERATOR"] = "cpu"
    store = distributed.FileStore(f"{os.environ[_MEETING]}/ranks", ranks)
    backend = "nccl" if on_gpu else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=ranks)
    yield rank
    distributed.destroy_process_group()
