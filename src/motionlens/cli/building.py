"""Running planned stages without Snakemake. They are the workflow's, so each reuses the other's."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout
from multiprocessing import active_children, parent_process
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from motionlens.cli.jobs import is_done, run_stage
from motionlens.cli.options import Options
from motionlens.core.errors import InputError
from motionlens.core.files import write_text
from motionlens.core.interrupts import interrupt_once
from motionlens.core.settings import Settings
from motionlens.core.stages import SETTINGS, Stage

T = TypeVar("T")

OUT_OF_MEMORY = (
    "out of memory; show fewer frames with --frames, ask fewer clips at once with "
    "--config 'evaluation={batch_size: 1}', or use a larger machine. Finished work is kept"
)


def build(planned: Mapping[Path, Stage], wanted: Iterable[Stage], settings: Settings) -> None:
    """Each after what it lacks. A report is always made anew, since its code may have changed."""
    order: dict[Path, Stage] = {}

    def add(stage: Stage) -> None:
        if stage.folder not in order and not is_done(stage):
            for parent in stage.parents:
                add(planned[parent.parent])
            order[stage.folder] = stage

    for stage in wanted:
        add(stage)
    options = Options(
        os.cpu_count() or 1, settings.serving, settings.allow_paid_calls, cache_gb=settings.cache_gb
    )
    apart(_run, list(order.values()), options)


def _run(stages: list[Stage], options: Options) -> None:
    for stage in stages:
        if not (file := stage.folder / SETTINGS).exists():  # a new date would make Snakemake rerun
            write_text(file, f"{stage.to_json()}\n")
        run_stage(file, options, unless_done=True)  # another command may have done it


def apart(work: Callable[..., T], *arguments: Any) -> T:
    """In a process of its own: one that the system kills for its memory can say nothing."""
    try:
        with ProcessPoolExecutor(1, initializer=_end_with_the_parent) as pool:
            try:
                return pool.submit(_quietly, work, *arguments).result()
            except KeyboardInterrupt:  # a terminal sends it to both processes, and `kill` does not
                for pid in filter(None, (child.pid for child in active_children())):
                    os.kill(pid, signal.SIGINT)
                raise
    except KeyboardInterrupt:
        print("motionlens: interrupted; the same command continues", file=sys.stderr)
        raise
    except BrokenProcessPool as error:
        raise InputError(f"the job was killed, most likely as it ran {OUT_OF_MEMORY}") from error


def _end_with_the_parent() -> None:
    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    interrupt_once()
    Thread(target=watch, daemon=True).start()


def _quietly(work: Callable[..., T], *arguments: Any) -> T:
    """The standard output is for the result alone."""
    try:
        with redirect_stdout(sys.stderr):
            return work(*arguments)
    except (MemoryError, RuntimeError) as error:
        signs = "out of memory", "can't allocate memory", "Cannot allocate memory"
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in signs):
            raise InputError(OUT_OF_MEMORY) from None
        raise
