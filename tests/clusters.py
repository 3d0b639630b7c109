"""Real Ray and Slurm clusters on this one machine, for tests and benchmarks.

As a program, it starts one, runs a command with it, and stops it:

    python -m tests.clusters slurm scenebench run quick --executor slurm
"""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from scenebench.jobs.ray import LOOPBACK, private_start

RAY_NODE = {"node_ip_address": LOOPBACK, "include_log_monitor": False}
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1


def keep_to_loopback():
    """Give this process a network of its own, with no way out. False if that is not allowed."""
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(CLONE_NEWNET):
        return False
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        # With 127.0.0.1 alone, the resolver takes the machine to have no IPv4 at all.
        address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, bytes([127, 0, 0, 2]))
        fcntl.ioctl(handle, SIOCSIFADDR, address)
    return True


@contextmanager
def ray_cluster():
    """Two nodes of one core each, which RAY_ADDRESS names meanwhile."""
    with tempfile.TemporaryDirectory(prefix="ray-") as home:
        with private_start(Path(home)):
            from ray.cluster_utils import Cluster

            cluster = Cluster(enable_token_auth=False)
            cluster.add_node(**RAY_NODE, include_dashboard=False, no_monitor=True, temp_dir=home)
            cluster.add_node(**RAY_NODE)
        os.environ["RAY_ADDRESS"] = cluster.address
        try:
            yield cluster
        finally:
            del os.environ["RAY_ADDRESS"]
            cluster.shutdown()


def why_no_slurm():
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "unshare"))):
        return "needs Slurm: apt install slurmctld slurmd slurm-client"
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return "needs root, to give Slurm's daemons a network of their own"
    return None


@contextmanager
def slurm_cluster():
    """One node, which SLURM_CONF names meanwhile. It checks no credentials, so it must be alone."""
    assert [name for _, name in socket.if_nameindex() if name.startswith("e")] == []
    host = socket.gethostname().partition(".")[0]
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder, ExitStack() as daemons:
        settings = f"""
            ClusterName=test
            SlurmctldHost={host}({LOOPBACK})
            SlurmUser=root
            AuthType=auth/none
            CredType=cred/none
            MpiDefault=none
            MailProg=/bin/true
            ProctrackType=proctrack/linuxproc
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=batch_sched_delay=0,sched_interval=2,requeue_delay=1
            AuthInfo=cred_expire=5
            PropagatePrioProcess=1
            SlurmdParameters=config_overrides
            ReturnToService=2
            KillWait=2
            StateSaveLocation={folder}
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            NodeName={host} NodeAddr={LOOPBACK} CPUs=2
            PartitionName=main Nodes=ALL Default=YES
        """
        Path(folder, "slurm.conf").write_text("\n".join(map(str.strip, settings.splitlines())))
        os.environ["SLURM_CONF"] = f"{folder}/slurm.conf"
        daemons.callback(os.environ.pop, "SLURM_CONF")
        log = daemons.enter_context(Path(folder, "log").open("w"))
        for program in ("slurmctld", "slurmd"):
            daemon = daemons.enter_context(
                subprocess.Popen([program, "-D"], stdout=log, stderr=log)
            )
            daemons.callback(daemon.terminate)
        _wait_for(["sinfo", "--noheader", "--format=%t"], "idle", Path(log.name))
        try:
            yield
        finally:
            subprocess.run(["scancel", "--full", "--signal=KILL", "--partition=main"])
            _wait_for(["squeue", "--noheader"], "", Path(log.name))


def _wait_for(command, wanted, log):
    deadline = time.monotonic() + 60
    while subprocess.run(command, capture_output=True, text=True).stdout.strip() != wanted:
        assert time.monotonic() < deadline, log.read_text()[-2000:]
        time.sleep(0.5)


CLUSTERS = {"local": nullcontext, "ray": ray_cluster, "slurm": slurm_cluster}

if __name__ == "__main__":
    kind, *command = sys.argv[1:]
    if not keep_to_loopback() and kind == "slurm":
        sys.exit(why_no_slurm())
    with CLUSTERS[kind]():
        status = subprocess.run(command).returncode
    sys.exit(status)
