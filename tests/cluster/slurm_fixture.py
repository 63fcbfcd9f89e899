"""A private one-node SLURM. It writes to one directory only, and reads no system config."""

import os
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import psutil

CLIENTS = [
    "sbatch",
    "srun",
    "squeue",
    "scancel",
    "scontrol",
    "sinfo",
    "sacct",
    "sacctmgr",
    "sshare",
]
CONFIG = """\
ClusterName=morphovote
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
KillWait=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName={host} NodeAddr=127.0.0.1 CPUs={cpus} RealMemory={megabytes}
PartitionName=main Nodes={host} Default=YES
"""


@contextmanager
def start_slurm_cluster(directory):
    """Yield the environment in which SLURM's commands reach this cluster and no other."""
    search_path = f"{os.environ['PATH']}:/usr/sbin"
    programs = {
        n: shutil.which(n, path=search_path) for n in [*CLIENTS, "munged", "slurmctld", "slurmd"]
    }
    if missing := [name for name, path in programs.items() if not path]:
        raise SystemExit(f"{', '.join(missing)} not found. Install slurm-wlm and munge.")
    for name in ("bin", "state", "spool"):
        (directory / name).mkdir(parents=True)
    config = directory / "slurm.conf"
    config.write_text(
        CONFIG.format(
            directory=directory,
            host=socket.gethostname().partition(".")[0],
            ports=_find_free_ports(2),
            user=psutil.Process().username(),
            cpus=len(os.sched_getaffinity(0)),
            megabytes=psutil.virtual_memory().total // 2**20,
        )
    )
    (directory / "munge.key").touch(0o600)
    (directory / "munge.key").write_bytes(os.urandom(128))
    # Snakemake's plugin drops SLURM_CONF inside a job, so each command gets it from a wrapper.
    for name in CLIENTS:
        (directory / "bin" / name).touch(0o755)
        (directory / "bin" / name).write_text(
            f'#!/bin/sh\nSLURM_CONF={shlex.quote(str(config))} exec {programs[name]} "$@"\n'
        )
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM_", "SBATCH_"))}
    environment |= {"PATH": f"{directory}/bin:{os.environ['PATH']}", "SLURM_CONF": str(config)}
    files = [f"--{part}-file={directory}/munge.{part}" for part in ("key", "pid", "seed")]

    def is_node_idle():
        return (
            "idle"
            in subprocess.run(
                ["sinfo"], env=environment, capture_output=True, text=True, check=False
            ).stdout
        )

    with ExitStack() as stack:
        for name, arguments, is_ready in [
            (
                "munged",
                ["--foreground", "--force", f"--socket={directory}/munge.socket", *files],
                (directory / "munge.socket").exists,
            ),
            ("slurmctld", ["-D"], (directory / "slurmctld.pid").exists),
            ("slurmd", ["-D"], is_node_idle),
        ]:
            log = stack.enter_context((directory / f"{name}.log").open("w"))
            daemon = stack.enter_context(
                subprocess.Popen(
                    [programs[name], *arguments], env=environment, stdout=log, stderr=log
                )
            )
            stack.callback(daemon.terminate)
            deadline = time.monotonic() + 90
            while not is_ready():
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(
                        f"{name} did not start:\n{(directory / f'{name}.log').read_text()}"
                    )
                time.sleep(0.2)
        stack.callback(
            subprocess.run, ["scancel", "--partition=main"], env=environment, check=False
        )
        yield environment


def _find_free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in sockets]
