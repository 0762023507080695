"""Making an interrupt stop the work, be it from a terminal or sent to one process."""

import signal
from contextlib import suppress


def interrupt_once() -> None:
    """Ignore a second interrupt, so that replies under way are still awaited and stored."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)


def pass_interrupts_to_jobs() -> None:
    """Forward SIGINT to the jobs. Snakemake would wait for them, and a paid one would go on."""
    import psutil

    def interrupt(*_: object) -> None:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "stage" in process.cmdline():
                    process.send_signal(signal.SIGINT)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
