"""Running one job in a fork, which outlives neither its client nor the workflow."""

import atexit
import ctypes
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from select import select
from typing import NamedTuple, NoReturn

import psutil

from motionlens.cli.commands import run_command
from motionlens.cli.warm.client import STREAMS
from motionlens.cli.warm.libraries import Libraries

WORKFLOW = 0  # a server's standard input: a pipe that is readable once the workflow has ended

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36  # of Linux's prctl


class Request(NamedTuple):
    installation: str
    arguments: list[str]
    folder: str
    environment: dict[str, str]
    streams: list[int]


def keep(client: socket.socket, request: Request, libraries: Libraries) -> NoReturn:
    """Fork the job, and tell the client its process id and then its status."""
    try:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # a killed job's workers become ours
        if (pid := os.fork()) == 0:
            _run_job(client, request, libraries)
        for stream in request.streams:
            os.close(stream)
        threading.Thread(target=_kill_when_abandoned, args=(pid, client), daemon=True).start()
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        _end_workers(is_failure=status != 0)
        with suppress(ConnectionError):
            client.sendall(f"{status}\n".encode())
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _kill_when_abandoned(pid: int, client: socket.socket) -> None:
    select([client.fileno(), WORKFLOW], [], [])  # neither sends anything more, but each may end
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def _end_workers(is_failure: bool) -> None:
    """Collect the processes that the job has left. Those of a failed job could wait for ever."""
    with suppress(ChildProcessError):
        while True:
            for worker in psutil.Process().children(recursive=True) if is_failure else ():
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
            if not os.waitpid(-1, 0 if is_failure else os.WNOHANG)[0]:
                return


def _run_job(client: socket.socket, request: Request, libraries: Libraries) -> NoReturn:
    """Become what the client was, run its command, and end as the interpreter would."""
    status = 1
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with client:
            client.sendall(f"{os.getpid()}\n".encode())
        for stream, number in zip(request.streams, STREAMS, strict=True):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(request.folder)
        sys.argv = request.arguments
        libraries.adopt(request.environment)
        run_command()
        status = 0
    except SystemExit as end:
        status = _status_of(end)
    except (KeyboardInterrupt, BrokenPipeError):
        status = 128 + signal.SIGINT
    except BaseException:
        traceback.print_exc()
    finally:
        try:  # all of the interpreter's ending but the slow part, which takes the modules apart
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def _status_of(end: SystemExit) -> int:
    if end.code is None or isinstance(end.code, int):
        return end.code or 0
    print(end.code, file=sys.stderr)
    return 1
