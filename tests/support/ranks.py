"""Running a command as the two ranks of a distributed training, on loopback."""

import os
import subprocess

from motionlens.training.ranks import _RENDEZVOUS
from support.workflow import ROOT


def run_two_ranks(command, folder, **variables):
    """Run both ranks to their end, and require that both succeed. They meet in `folder`."""
    shared = {_RENDEZVOUS: str(folder), "GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}
    shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", **variables}
    paths = [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]
    shared["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    jobs = [
        subprocess.Popen(command, env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [job.wait(timeout=400) for job in jobs] == [0, 0]
    finally:
        for job in jobs:
            job.kill()
