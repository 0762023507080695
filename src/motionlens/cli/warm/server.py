"""The servers, which import what a job needs and fork. They compute nothing themselves.

There are two, so that a job without a model neither waits for torch nor carries it in its memory.
Both end when their standard input does, which is a pipe from the workflow.
"""

import gc
import json
import os
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from select import select

from motionlens.cli.main import set_up
from motionlens.cli.warm.client import INSTALLATION, STREAMS, first_environment
from motionlens.cli.warm.keeper import WORKFLOW, Request, keep
from motionlens.cli.warm.libraries import ADOPTED_VARIABLES, Libraries, modules_for

_SHELLS_VARIABLES = {"_", "SHLVL", "PWD", "OLDPWD"}


class Server:
    def __init__(self) -> None:
        self._started, self._environment = time.time(), first_environment()
        self._said: set[str] = set()
        self._libraries = Libraries()

    def serve(self, listener: socket.socket, runs_models: bool) -> None:
        while _has_caller(listener):
            with listener.accept()[0] as connection:
                if request := _receive(connection):
                    if self._prepare(request, runs_models) and os.fork() == 0:
                        listener.close()
                        keep(connection, request, self._libraries)
                    for stream in request.streams:
                        os.close(stream)
            _reap(os.WNOHANG)
        listener.close()
        _reap(0)

    def _prepare(self, request: Request, runs_models: bool) -> bool:
        """Import what the job needs, and say whether a fork would do as a new process does."""
        needed = modules_for(request.arguments)
        if ("torch" in needed) != runs_models:
            return False
        if not (obstacle := self._obstacle(request)):
            self._libraries.load(needed)
            obstacle = None if self._libraries.can_fork() else "a library has started CUDA"
        if obstacle and obstacle not in self._said:
            self._said.add(obstacle)
            print(f"motionlens: jobs start in new processes, since {obstacle}", file=sys.stderr)
        return not obstacle

    def _obstacle(self, request: Request) -> str | None:
        """Say why a new process would not import just what we have, if it would not."""
        differing = {name for name, _ in request.environment.items() ^ self._environment.items()}
        if request.installation != INSTALLATION:
            return "the `motionlens` on the PATH is not the one that Snakemake imports"
        if unfollowed := differing - ADOPTED_VARIABLES - _SHELLS_VARIABLES:
            return f"they have a {min(unfollowed)} of their own"
        return "the code has been edited" if _is_code_edited(since=self._started) else None


def _has_caller(*listeners: socket.socket) -> bool:
    """Wait for a job, and return False once the workflow has ended."""
    return WORKFLOW not in select([WORKFLOW, *(x.fileno() for x in listeners)], [], [])[0]


def _receive(connection: socket.socket) -> Request | None:
    """Read a job. None if its client was killed on the way."""
    streams = socket.recv_fds(connection, 1, len(STREAMS))[1]
    with connection.makefile() as lines:
        line = lines.readline()
    if line.endswith("\n"):
        return Request(streams=streams, **json.loads(line))
    for stream in streams:
        os.close(stream)
    return None


def _is_code_edited(since: float) -> bool:
    ours = (module for name, module in sys.modules.items() if name.startswith("motionlens."))
    try:
        return any(Path(str(module.__file__)).stat().st_ctime > since for module in ours)
    except FileNotFoundError:
        return True


def _reap(options: int) -> None:
    """Collect the forks that have ended, whose processor time then counts as the workflow's."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def main() -> None:
    folder, *descriptors = sys.argv[1:]
    for_data, for_models = (socket.socket(fileno=int(number)) for number in descriptors)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to us too
    gc.disable()  # imports leave little garbage, and each job turns it on again
    if _has_caller(for_data, for_models):  # a run that only copies files imports nothing
        set_up()
        server = Server()
        if os.fork() == 0:
            for_data.close()
            server.serve(for_models, runs_models=True)
            os._exit(0)
        for_models.close()
        server.serve(for_data, runs_models=False)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # taking the modules apart would take a second


if __name__ == "__main__":
    main()
