"""Limiting the console to progress, results and errors. Snakemake's log keeps the rest."""

import logging

_ABOUT_A_JOB = ("job_info", "job_started", "job_finished", "resources_info")  # Snakemake's events
_CHATTER = ("Select jobs", "Execute ", "Removing temporary", "Touching output", "Activating sing")
_LINES = 20  # of "N of M steps done" in a run


def print_less(logger: logging.Logger) -> None:
    """Keep each job's description off the console. `--quiet rules` would hide its errors too."""
    for handler in logger.handlers:
        is_file = isinstance(handler, logging.FileHandler)
        if isinstance(handler, logging.StreamHandler) and not is_file:
            handler.addFilter(_is_worth_printing)


def _is_worth_printing(record: logging.LogRecord) -> bool:
    about = vars(record)
    if about.get("event") == "progress":
        return bool((about["total"] - about["done"]) % max(1, about["total"] // _LINES) == 0)
    return about.get("event") not in _ABOUT_A_JOB and not str(record.msg).startswith(_CHATTER)
