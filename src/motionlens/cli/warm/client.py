"""Handing `motionlens stage` over to a warm process, and standing for it until it ends."""

import json
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from motionlens.core.errors import JOB_OUT_OF_MEMORY

FOLDER_VARIABLE = "MOTIONLENS_WARM_SOCKETS"  # a folder that only the user may enter
SERVERS = ("data", "models")  # the sockets in that folder
STREAMS = (0, 1, 2)
INSTALLATION = f"{sys.prefix}:{__file__}"  # a server takes only the jobs of its own


@contextmanager
def address_of(folder: str, server: str) -> Iterator[str]:
    """Yield a short path to a server's socket, since an address may have only 107 bytes."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{server}"
    finally:
        os.close(descriptor)


def first_environment() -> dict[str, str]:
    """Return the variables that this process was started with, whatever it has set since."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    variables = dict(entry.partition("=")[::2] for entry in entries if entry)
    variables.pop(FOLDER_VARIABLE, None)
    return variables


def run_in_warm_process() -> int | None:
    """Have a warm process run this command, and return its status. None if none takes it."""
    folder = os.environ.pop(FOLDER_VARIABLE, None)  # so that a job's ranks start afresh
    if not folder or len(sys.argv) < 3 or sys.argv[1] != "stage":
        return None
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to tidy up until a job starts
    for server in SERVERS:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile() as replies:
            try:
                _send_job(connection, folder, server)
                pid = replies.readline()
            except (ConnectionError, FileNotFoundError):  # that server has ended
                continue
            if pid:
                _forward_signals(int(pid))
                return _exit_status(replies.readline())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return None


def _send_job(connection: socket.socket, folder: str, server: str) -> None:
    job = {
        "installation": INSTALLATION,
        "arguments": sys.argv,
        "folder": str(Path.cwd()),
        "environment": first_environment(),
    }
    with address_of(folder, server) as address:
        connection.connect(address)
    socket.send_fds(connection, [b" "], STREAMS)
    connection.sendall(f"{json.dumps(job)}\n".encode())


def _forward_signals(pid: int) -> None:
    def forward(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, number)

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, forward)


def _exit_status(reply: str) -> int:
    """Return the job's status as a shell would give it, and say what a killed job cannot."""
    status = int(reply) if reply else -signal.SIGKILL  # a job dies with its keeper
    if status >= 0:
        return status
    cause = f"was ended by a signal: {signal.strsignal(-status)}. The same command continues"
    if status == -signal.SIGKILL:
        cause = f"was killed, most likely as it ran {JOB_OUT_OF_MEMORY}"
    print(f"motionlens: {Path(sys.argv[2]).parent}: {cause}", file=sys.stderr)
    return 128 - status
