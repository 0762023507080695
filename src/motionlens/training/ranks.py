"""A job on several GPUs: one process starts a rank for each under torchrun, on every node."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from motionlens.core.errors import InputError
from motionlens.core.files import work_folder

_RENDEZVOUS = "MOTIONLENS_MEETING"  # a folder: ranks meet through files, so no port has to be free
LAUNCH_VARIABLE = "MOTIONLENS_LAUNCH"  # the same on all nodes, and new for each attempt


def require_gpus(count: int) -> None:
    if not count:
        return
    import torch

    fix = "`motionlens doctor --submit` checks --nv and the driver"
    try:
        torch.cuda.init()  # the count alone would include GPUs whose driver is too old
    except (RuntimeError, AssertionError) as error:
        cause = str(error).split(". ")[0]
        raise InputError(f"this job needs a GPU, and has none ({cause}); {fix}") from error
    if (found := torch.cuda.device_count()) < count:
        raise InputError(f"this job needs {count} GPUs, and has {found}; {fix}")


def is_rank() -> bool:
    return _RENDEZVOUS in os.environ


def hide_deepspeed_unless_rank() -> None:
    """Make DeepSpeed look absent in a process of ours that has no use for it.

    accelerate imports it whenever a model is trained or saved, which takes seconds and warns.
    """
    if not is_rank():
        sys.modules.setdefault("deepspeed", None)  # type: ignore[arg-type]


def launch(gpus: int, nodes: int, shared: Path) -> None:
    """Run this very command once for each of the node's GPUs. All nodes see the folder `shared`."""
    import torch
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main as torchrun

    if nodes > 1 and LAUNCH_VARIABLE not in os.environ:
        raise InputError(f"--nodes: start this on every node, with a new {LAUNCH_VARIABLE}")
    with TemporaryDirectory() as local:
        folder = Path(local)
        if nodes > 1:
            folder = work_folder(shared / "meeting", os.environ[LAUNCH_VARIABLE])
        os.environ[_RENDEZVOUS] = str(folder.absolute())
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
def as_rank() -> Iterator[int]:
    """Join the other ranks on this one's GPU, and yield its number. Success ends the process."""
    import torch
    from torch import distributed

    # DeepSpeed calls collectives that torch has renamed, which no user can mend.
    warnings.filterwarnings("ignore", r"`torch\.distributed\.\w+` is deprecated", FutureWarning)
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if on_gpu := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    else:
        os.environ["DS_ACCELERATOR"] = "cpu"
    store = distributed.FileStore(f"{os.environ[_RENDEZVOUS]}/ranks", ranks)
    backend = "nccl" if on_gpu else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=ranks)
    yield rank
    distributed.destroy_process_group()
    # DeepSpeed keeps the groups, so gloo's threads live on. If one is still freeing the last
    # collective's tensors when Python shuts down, it aborts the process. So skip the shutdown.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
