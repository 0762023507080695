"""A real one-node SLURM on loopback with stand-in GPUs, and a project to run on it."""

import os
import re
import shutil
import socket
import subprocess
import sysconfig
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from support.workflow import ROOT

PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "apptainer", "mmdebstrap"]

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=2
EpilogSlurmctld={folder}/describe
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=1000000 Gres=gpu:3
PartitionName=gpu Nodes=ALL Default=YES State=UP
PartitionName=cpu Nodes=ALL State=UP
"""


def what_is_lacking():
    lacking = [program for program in PROGRAMS if not shutil.which(program)]
    return ", ".join(lacking + ["root's rights"] * (os.geteuid() != 0))


def two_free_ports():
    anywhere = ("127.0.0.1", 0)
    with socket.create_server(anywhere) as first, socket.create_server(anywhere) as second:
        return first.getsockname()[1], second.getsockname()[1]


@contextmanager
def slurm(folder):
    """Yield the variables that lead SLURM's commands to it."""
    host, conf = socket.gethostname().split(".")[0], folder / "slurm.conf"
    conf.write_text(SLURM_CONF.format(host=host, folder=folder, ports=two_free_ports()))
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-2]\n")
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2's would need systemd
    for number in range(3):
        subprocess.run(["mknod", folder / f"gpu{number}", "c", "1", "3"], check=True)
    subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
    # Snakemake clears SLURM_CONF before it calls srun.
    (folder / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={conf} exec {shutil.which("srun")} "$@"\n')
    (folder / "srun").chmod(0o755)
    # SLURM forgets a job two seconds after its end, so its description is kept as job-NUMBER.
    show = f"{shutil.which('scontrol')} show job $SLURM_JOB_ID > {folder}/job-$SLURM_JOB_ID"
    (folder / "describe").write_text(f"#!/bin/sh\nSLURM_CONF={conf} {show}\n")
    (folder / "describe").chmod(0o755)
    variables = {"SLURM_CONF": str(conf), "PATH": f"{folder}:{os.environ['PATH']}"}

    def output_of(*command):
        return subprocess.run(command, env=os.environ | variables, capture_output=True).stdout

    def start(*command, until):
        log = stack.enter_context((folder / f"{command[0]}.out").open("w"))
        daemon = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)
        stack.callback(stack.enter_context(daemon).terminate)
        deadline = time.monotonic() + 120
        while not until():
            assert daemon.poll() is None, Path(log.name).read_text()
            assert time.monotonic() < deadline, Path(log.name).read_text()
            time.sleep(0.1)

    with ExitStack() as stack:
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        munge = ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files]
        start(*munge, until=(folder / "munge.socket").exists)
        start("slurmctld", "-Dc", until=lambda: output_of("sinfo", "-h"))
        start("slurmd", "-Dc", until=lambda: b"idle" in output_of("sinfo", "-h"))
        stack.callback(output_of, "scancel", "--user=root")
        yield variables


def late_checks(folder):
    """Return a folder for PATH, whose squeue fails once, and then misses the end of every job.

    It waits until SLURM has forgotten them all, as a run does that was suspended.
    """
    real = shutil.which("squeue")
    (folder / "squeue").write_text(
        "#!/bin/sh\n"
        f"[ -e {folder}/asked ] || {{ touch {folder}/asked; exit 1; }}\n"
        f'while [ "$({real} --states=all --noheader)" ]; do sleep 0.5; done\n'
        f'exec {real} "$@"\n'
    )
    (folder / "squeue").chmod(0o755)
    return folder


def copy_project(folder, base):
    """Our definition, on Debian in place of Docker Hub's, with the host's packages bound in it."""
    for name in "config", "containers", "envs", "profiles", "slurm", "workflow":
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    subprocess.run(
        ["mmdebstrap", "--variant=minbase", "--include=python3-venv", "bookworm", base],
        check=True,
    )
    definition = folder / "containers/motionlens.def"
    header = f"Bootstrap: localimage\nFrom: {base}"
    definition.write_text(re.sub(r"Bootstrap: .*\nFrom: .*", header, definition.read_text()))
    for pins in folder.glob("envs/motionlens*.txt"):
        pins.write_text("")

    profile = yaml.safe_load((folder / "slurm/config.yaml").read_text())
    packages = f"{sysconfig.get_path('purelib')}:/opt/venv/lib/python3.11/site-packages:ro"
    profile["apptainer-args"] += f" --bind {packages}"
    for rule in "train", "probe":
        profile["set-resources"][rule]["gpu"] = 2
    profile["set-threads"] = dict.fromkeys(profile["set-threads"], 1)
    profile |= {"slurm-init-seconds-before-status-checks": 2, "seconds-between-status-checks": 2}
    (folder / "slurm/config.yaml").write_text(yaml.safe_dump(profile))
