"""What a run of the workflow prints: its jobs, the time left, and the files that it wrote.

Snakemake's log keeps its own account of each job, and each job's log keeps its progress.
"""

import atexit
import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from motionlens.cluster.screen import Screen
from motionlens.cluster.tasks import Task, tasks_of
from motionlens.cluster.time_left import in_words, seconds_left
from motionlens.core.paths import ROOT
from motionlens.core.stage import Planned

# Snakemake's events and messages that the console does without. Its warnings and errors all pass.
_ROUTINE = {"workflow_started", "run_info", "resources_info", "progress"}
_ROUTINE |= {"job_info", "job_started", "job_finished"}
_CHATTER = (
    *("Building DAG", "Using shell", "Singularity containers", "Select jobs", "Execute "),
    *("Removing temporary", "Touching output", "Activating sing", "Elapsed time"),
)
_REDRAW, _REPEAT = 1, 60  # seconds between two states of the run: on a terminal, and in a log
_MOST_NAMED = 8  # of the jobs under way


class Console(logging.Filter):
    """A filter of Snakemake's messages, which follows the run by them."""

    def __init__(self) -> None:
        super().__init__()
        self._tasks: dict[int, Task] = {}  # by Snakemake's job id, as are the results
        self._results: dict[int, list[str]] = {}
        self._written: list[list[str]] = []
        self._screen: Screen | None = None
        self._stopped, self._has_succeeded = threading.Event(), False

    def attach(self, logger: logging.Logger) -> None:
        """Keep each job's description off the console. `--quiet rules` would hide errors too."""
        for handler in logger.handlers:
            is_file = isinstance(handler, logging.FileHandler)
            if isinstance(handler, logging.StreamHandler) and not is_file:
                handler.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        about, message = vars(record), str(record.msg)
        event = about.get("event")
        if event == "job_info":
            self._begin(about["jobid"])
        elif event == "job_finished":
            self._end(about["job_id"])
        elif event == "job_error" and (task := self._tasks.get(about["jobid"])):
            task.started = None
        if record.levelno > logging.INFO:
            return True
        if self._has_succeeded and message.startswith("Complete log"):
            return False
        return event not in _ROUTINE and not message.startswith(_CHATTER)

    def start(self, dag: Any, planned: Planned, cores: int | None) -> None:
        """Begin to show the jobs of Snakemake's graph. Without `cores`, no time is estimated."""
        self._tasks, self._cores = tasks_of(dag, planned), cores
        self._results = {dag.jobid(job): _results_of(job, dag) for job in dag.needrun_jobs()}
        self._started, self._screen = time.monotonic(), Screen()
        self._watcher = threading.Thread(target=self._watch, args=[self._screen], daemon=True)
        self._watcher.start()
        atexit.register(self.stop, has_succeeded=False)  # Snakemake may end without its hooks

    def stop(self, has_succeeded: bool) -> None:
        """Give the terminal back, and say which files were written."""
        if not self._screen:
            return
        self._stopped.set()
        self._watcher.join()
        self._screen.close()
        self._screen, self._has_succeeded = None, has_succeeded
        ending = f"Finished in {self._clock()}."
        if not has_succeeded:
            ending = f"Stopped after {self._clock()}. The same command continues from here."
        lines = [f"\n{ending} This run wrote:" if self._written else f"\n{ending}"]
        lines += sorted(f"  {_abridged(files)}" for files in self._written)
        print("\n".join(lines), file=sys.stderr)

    def _begin(self, job: int) -> None:
        if self._screen and (task := self._tasks.get(job)):
            task.started = time.monotonic()
            if not self._screen.is_terminal:
                self._screen.say(f"[{self._clock()}] {task.title}")

    def _end(self, job: int) -> None:
        if task := self._tasks.get(job):
            task.finish()
        if files := self._results.get(job):
            self._written.append(files)

    def _watch(self, screen: Screen) -> None:
        while not self._stopped.wait(_REDRAW if screen.is_terminal else _REPEAT):
            summary, *running = self._state()
            if screen.is_terminal:
                screen.set_footer(["", summary, *(f"  {line}" for line in running)])
            else:
                screen.say(f"{summary}. Under way: {'; '.join(running)}" if running else summary)

    def _state(self) -> Iterator[str]:
        """Yield a line on the whole run, and then one for each job that is under way."""
        tasks = list(self._tasks.values())
        running = [task for task in tasks if task.is_running]
        for task in running:
            task.read_progress()
        summary = f"[{self._clock()}] {sum(x.is_done for x in tasks)} of {len(tasks)} jobs done"
        left = seconds_left(tasks, self._cores) if self._cores else None
        yield summary if left is None else f"{summary}, {in_words(left)} left"
        for task in running[:_MOST_NAMED]:
            yield f"{task.title}, {task.progress.share:.0%}" if task.progress else task.title
        if others := running[_MOST_NAMED:]:
            yield f"and {len(others)} more"

    def _clock(self) -> str:
        minutes, seconds = divmod(round(time.monotonic() - self._started), 60)
        hours, minutes = divmod(minutes, 60)
        return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _results_of(job: Any, dag: Any) -> list[str]:
    """List a job's files that are for the user. Those of a stage are, if they were asked for."""
    is_asked = job in dag.targetjobs
    return [str(file) for file in job.output if is_asked or not Path(file).is_relative_to(ROOT)]


def _abridged(files: Sequence[str]) -> str:
    """Name the first file in full, and by their endings those that differ from it in no more."""
    stem = str(Path(files[0]).with_suffix(""))
    return ", ".join([files[0], *(file.removeprefix(stem) for file in files[1:])])
