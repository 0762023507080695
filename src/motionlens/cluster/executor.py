"""Snakemake's SLURM executor, with a check of the jobs that needs no accounting database.

SLURM forgets a job `MinJobAge` seconds after its end. The stock executor waits for ever for a job
that it has not seen end, and loses track of all jobs when one check gets no answer. Here a job
that succeeds writes a receipt, which tells how it ended once SLURM no longer does.
"""

import shlex
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from snakemake_executor_plugin_slurm import Executor
from snakemake_executor_plugin_slurm.job_status_query import query_job_status
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

# A job that SLURM will start again is PENDING or REQUEUED, whatever ended it.
_FAILED = {
    *("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}
_FORGOTTEN = "FORGOTTEN"  # our state for a job that left the queue without a receipt


class ReceiptExecutor(Executor):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._receipts = Path(self.tmpdir)  # shared with the nodes, and removed after the run
        self._missed_since: dict[str, float] = {}  # by SLURM's job id
        self._is_answering = True

    def get_job_exec_suffix(self, job: Any) -> str:
        """Return the command that follows a job's success."""
        if self.array_jobs:  # whose tasks share one command, so a forgotten one is run again
            return ""
        return f"touch {shlex.quote(str(self._receipt(job)))}"

    def _receipt(self, job: Any) -> Path:
        return self._receipts / f"job-{job.jobid}-attempt-{job.attempt}.succeeded"

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """Report the jobs that have ended, and yield the others."""
        settings = self.workflow.executor_settings
        self.next_seconds_between_status_checks = settings.init_seconds_before_status_checks
        queue = await self._queue() if active_jobs else None
        for submitted in active_jobs:
            state = None if queue is None else self._state(submitted, queue)
            number, log = submitted.external_jobid, submitted.aux["slurm_logfile"]
            if state == "COMPLETED":
                self.report_job_success(submitted)
                if not settings.keep_successful_logs:
                    log.unlink(missing_ok=True)
            elif state == _FORGOTTEN or state in _FAILED:
                how = f"ended as {state}" if state in _FAILED else "left the queue unfinished"
                self.report_job_error(submitted, f"SLURM job {number} {how}. ", aux_logs=[str(log)])
            else:
                yield submitted

    async def _queue(self) -> dict[str, str] | None:
        """Return the state of each job of this run that SLURM remembers, or None for no answer."""
        # Without --all, a job in a hidden partition would seem to have left.
        command = ["squeue", "--all", "--array", "--states=all", "--noheader", "--format=%i|%T"]
        command.append(f"--name={self.run_uuid}")
        queue: dict[str, str] = {}
        on_others = [[*command, f"--clusters={x}"] for x in tuple(self._submitted_job_clusters)]
        for query in command, *on_others:
            async with self.status_rate_limiter:
                states, _ = await query_job_status(shlex.join(query), self.logger)
            if states is None:
                if self._is_answering:
                    self.logger.warning("squeue gives no answer; waiting until it does")
                self._is_answering = False
                return None
            queue |= states
        self._is_answering = True
        return queue

    def _state(self, submitted: Any, queue: dict[str, str]) -> str | None:
        """Return a job's state, or None while a shared disk may yet show its receipt."""
        if (number := submitted.external_jobid) in queue:
            self._missed_since.pop(number, None)
            return queue[number]
        if self._receipt(submitted.job).exists():
            return "COMPLETED"
        waited = time.monotonic() - self._missed_since.setdefault(number, time.monotonic())
        return _FORGOTTEN if waited > self.workflow.execution_settings.latency_wait else None


def follow_jobs_by_receipts() -> None:
    """Have `executor: slurm` use ReceiptExecutor. Call it while the Snakefile is read."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = ReceiptExecutor
