"""Starting the warm processes for a run of the workflow, and ending them with it."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from tempfile import mkdtemp

from motionlens.cli.warm.client import FOLDER_VARIABLE, SERVERS, address_of
from motionlens.core.errors import InputError

SWITCH_VARIABLE = "MOTIONLENS_WARM"


def share_warm_processes() -> None:
    """Have each later `motionlens stage` below this process run in a fork of a warm one."""
    os.environ.pop(FOLDER_VARIABLE, None)
    if (switch := os.environ.get(SWITCH_VARIABLE) or "1") not in ("0", "1"):
        raise InputError(f"{SWITCH_VARIABLE}: must be 0 or 1, not {switch!r}")
    if switch == "0" or sys.platform != "linux":  # macOS's libraries do not survive a fork
        return
    folder = mkdtemp(prefix="motionlens-")
    with ExitStack() as stack:
        # They listen from now on, so a job that comes before its server is ready just waits.
        sockets = [stack.enter_context(_listen(folder, name)).fileno() for name in SERVERS]
        command = [sys.executable, "-P", "-m", f"{__package__}.server", folder, *map(str, sockets)]
        # Through bash, as each job goes, so that both see the same environment.
        server = subprocess.Popen(
            ["bash", "-c", 'exec "$@"', "bash", *command], stdin=subprocess.PIPE, pass_fds=sockets
        )
    os.environ[FOLDER_VARIABLE] = folder
    atexit.register(_stop, server, folder)


def _listen(folder: str, name: str) -> socket.socket:
    with address_of(folder, name) as address:
        return socket.create_server(address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)


def _stop(server: "subprocess.Popen[bytes]", folder: str) -> None:
    server.communicate()  # it ends when its input does, so also when this process is killed
    shutil.rmtree(folder, ignore_errors=True)
