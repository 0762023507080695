"""Estimating how long a local run still needs, from the pace of the jobs that it has seen."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from statistics import median

from motionlens.cluster.tasks import Task

_FEWEST_PACES = 2  # jobs to have seen, before any other job's time is told from theirs


def seconds_left(tasks: Sequence[Task], cores: int) -> float | None:
    """Estimate the rest of the run. None if too little is known of a job that may take long."""
    paces: dict[str, list[float]] = defaultdict(list)
    for task in tasks:
        if pace := _pace(task):
            paces[task.group].append(pace)
    seen = [pace for group in paces.values() for pace in group]

    durations = []  # of the jobs that are left: their seconds, and their threads
    for task in (x for x in tasks if not x.is_done and x.work != 0):
        if (seconds := _own_estimate(task)) is None:
            if task.work is None or len(seen) < _FEWEST_PACES:
                return None
            pace = median(paces.get(task.group) or seen)
            seconds = pace * task.work / _speed_up(task) * (1 - _share_done(task))
        durations.append((seconds, task.threads))
    if not durations:
        return None
    on_all_cores = sum(seconds * threads for seconds, threads in durations) / cores
    return max(on_all_cores, *(seconds for seconds, _ in durations))


def in_words(seconds: float) -> str:
    """Round a time to what an estimate can tell."""
    minutes = seconds / 60
    if minutes < 1.5:
        return "about a minute"
    if minutes < 90:
        return f"about {round(minutes) if minutes < 15 else 5 * round(minutes / 5)} min"
    return f"about {round(minutes / 30) / 2:g} h"


def _pace(task: Task) -> float | None:
    """Return the seconds that a unit of the task's work takes on one thread, if it has shown."""
    seconds = task.seconds
    if seconds is None and (left := _own_estimate(task)) and _share_done(task) < 0.9:
        seconds = left / (1 - _share_done(task))
    return seconds * _speed_up(task) / task.work if seconds and task.work else None


def _own_estimate(task: Task) -> float | None:
    return task.progress.seconds_left if task.is_running and task.progress else None


def _share_done(task: Task) -> float:
    return task.progress.share if task.progress else 0


def _speed_up(task: Task) -> float:
    """Guess how much faster than on one thread the task runs. Small models use more poorly."""
    return sqrt(task.threads)
