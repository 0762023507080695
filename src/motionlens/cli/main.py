"""The `motionlens` program. Each job of the workflow starts here, so it imports next to nothing."""

import atexit
import gc
import sys

from motionlens.cli.warm.client import run_in_warm_process


def main() -> None:
    if (status := run_in_warm_process()) is not None:
        sys.exit(status)
    set_up()

    from motionlens.cli.commands import run_command
    from motionlens.core.origin import command, declare_command

    if sys.argv[1:2] != ["stage"] or not command():  # a job keeps the command that started it
        declare_command("motionlens", sys.argv[1:])
    run_command()


def set_up() -> None:
    """Set what must be set before the libraries are imported. A warm process does so too."""
    from motionlens.core.allocator import reuse_freed_memory
    from motionlens.core.cores import keep_opencv_to_one_thread
    from motionlens.core.notices import drop_warning
    from motionlens.training.ranks import hide_deepspeed_unless_rank

    # The collector would spend a fifth of a short job on the objects that importing torch makes.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    keep_opencv_to_one_thread()
    reuse_freed_memory()
    hide_deepspeed_unless_rank()
    # The hub sends this to all who have no token. A download that needs one says so itself.
    drop_warning("huggingface_hub.utils._http", "unauthenticated requests")
