"""A real Slurm of two racks on loopback, set up as the guide says, beside a real server."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

from tests.server.support import TOKEN, Api
from tests.support import ROOT, program, unavailable

LIGHTLOOM = (sys.executable, "-m", "lightloom")
INVENTORY = ROOT / "examples/slurm/inventory.csv"

# With the two InAddrAny options, each daemon binds only the address of this machine's name.
SITE = """\
ClusterName=test
SlurmctldHost={machine}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
MpiDefault=none
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
KillWait=300
ReturnToService=1
MessageTimeout=60
BatchStartTimeout=300
TreeWidth=64
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/slurmd-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
NodeName=DEFAULT CPUs=1 TmpDisk=1
Include {folder}/lightloom/lightloom.conf
"""
# A job notes where it ran and what it was told, and stays until the file that it names is gone.
# On SIGTERM it takes as long to stop as a second such file is there.
JOB = """#!/bin/sh
run="runs/$SLURM_JOB_ID.${SLURM_RESTART_COUNT:-0}"
trap 'touch "$run.term"; while [ -e "$1.saving" ]; do sleep 0.3; done; exit 1' TERM
cp "$LIGHTLOOM_SLICE_FILE" "$run.json"
echo "$SLURM_JOB_NODELIST $LIGHTLOOM_SHAPE $LIGHTLOOM_BANDWIDTH_SHARE" > "$run.part"
mv "$run.part" "$run.txt"
while [ -e "$1" ]; do sleep 0.3; done
"""


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.15)
    return result


def free_ports(count):
    """Ports below those that the system hands to clients, so that none is taken meanwhile."""
    found = []
    for port in range(20_000 + os.getpid() % 100 * 100, 32_000):
        with socket.socket() as trial:
            try:
                trial.bind(("127.0.0.1", port))
            except OSError:
                continue
        found.append(port)
        if len(found) == count:
            break
    return found


class Site:
    def __init__(self, folder, fabric):
        self.folder, self.fabric, self.processes = folder, fabric, {}
        self.server_port, controller_port, *ports = free_ports(36)
        url = f"http://127.0.0.1:{self.server_port}"
        self.api = Api(url)
        self.environment = os.environ | {
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "SLURM_CONF": str(folder / "slurm.conf"),
            "LIGHTLOOM_URL": url,
            "LIGHTLOOM_TOKEN": TOKEN,
        }
        for name in ("state", "runs"):
            (folder / name).mkdir()
        (folder / "job.sh").write_text(JOB)
        machine = socket.gethostname().partition(".")[0]
        site = SITE.format(machine=machine, port=controller_port, folder=folder)
        (folder / "slurm.conf").write_text(site)
        if self.run("slurmctld", "-V").split()[-1] >= "24.05":
            (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        cluster = ("--racks", "2", "--fabric", fabric, "--inventory", INVENTORY)
        self.run(*LIGHTLOOM, "slurm", "setup", *cluster, "--out", "lightloom")
        for name in ("job_submit.lua", "topology.conf"):
            (folder / name).symlink_to(folder / "lightloom" / name)

        # The nodes share one machine, and jobs here are too short for Slurm's usual pauses.
        included = folder / "lightloom/lightloom.conf"
        self.hosts = re.findall(r"^NodeName=(\S+)", included.read_text(), re.MULTILINE)
        text = re.sub(
            r"(?m)^NodeName=\S+",
            lambda line: f"{line[0]} NodeHostname={machine} NodeAddr=127.0.0.1 Port={ports.pop()}",
            included.read_text(),
        )
        quick = "SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1,"
        included.write_text(text.replace("SchedulerParameters=", quick))

    def start(self, name, *options):
        settings = [f"server.inventory={INVENTORY}", f"cluster.fabric={self.fabric}"]
        command = {
            "slurmctld": [program("slurmctld"), "-D"],
            "server": [
                *(*LIGHTLOOM, "serve", "--racks", "2", "--port", str(self.server_port)),
                *(word for setting in settings for word in ("--set", setting)),
            ],
            "sync": [*LIGHTLOOM, "slurm", "sync", "lightloom", "--every", "400ms"],
        }.get(name, [program("slurmd"), "-D", "-N", name])
        with (self.folder / f"{name}.out").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*command, *options], cwd=self.folder, env=self.environment, stdout=log, stderr=log
            )

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def attempt(self, *words):
        return subprocess.run(
            words, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

    def run(self, *words):
        done = self.attempt(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def submit(self, nodes, *options, gate="none"):
        words = ("--parsable", "--output=/dev/null", f"--nodes={nodes}", *options)
        return self.run("sbatch", *words, "job.sh", gate)

    def job(self, job, field):
        return self.run("squeue", "-h", "-t", "all", "-j", job, "-O", f"{field}:")

    def finished(self, *jobs):
        """Wait for these jobs to end well, and give how often each was requeued."""
        until(lambda: not self.run("squeue", "-h", "-j", ",".join(jobs)))
        rows = self.run("squeue", "-h", "-t", "all", "-O", "JobID,State,RestartCnt").splitlines()
        ends = {job: (state, int(count)) for job, state, count in map(str.split, rows)}
        assert {ends[job][0] for job in jobs} == {"COMPLETED"}
        return [ends[job][1] for job in jobs]

    def closed(self):
        """The nodes that Slurm will not use, and why."""
        rows = self.run("sinfo", "-h", "-N", "-t", "down,drain,fail", "-o", "%N|%E").splitlines()
        return dict(row.split("|") for row in rows)

    def state(self, host):
        return self.run("sinfo", "-h", "-n", host, "-o", "%T").rstrip("*")

    def slices(self):
        listed = self.api.listed("slices")
        return {each["name"]: {chip["host"] for chip in each["chips"]} for each in listed}

    def listening(self):
        """The addresses on which our processes listen, as the kernel writes them."""
        sockets = set()
        for process in self.processes.values():
            for entry in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(FileNotFoundError):
                    sockets.add(entry.readlink().name)
        tables = (path.read_text().splitlines()[1:] for path in Path("/proc/net").glob("tcp*"))
        rows = (line.split() for table in tables for line in table)
        return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]

    def stop(self):
        """End the jobs first, as their steps outlive the daemons that started them."""
        for gate in self.folder.glob("*.gate*"):
            gate.unlink()
        try:
            if "slurmctld" in self.processes and self.processes["slurmctld"].poll() is None:
                self.attempt("scancel", "--partition=pod0")
                until(lambda: not self.attempt("squeue", "-h").stdout, 60)
        finally:
            for process in self.processes.values():
                process.terminate()
            for name, process in list(self.processes.items()):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(20)
                self.kill(name)
            self.api.close()


@contextmanager
def running_site(folder, fabric):
    for name in ("slurmctld", "slurmd", "sbatch"):
        program(name)
    if os.geteuid():
        unavailable("needs root, to run slurmd")
    if not ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        unavailable("needs a host name that stands for loopback, which Slurm's daemons bind")
    site = Site(folder, fabric)
    try:
        for name in ("server", "slurmctld", *site.hosts):
            site.start(name)
        until(lambda: len(site.listening()) == len(site.processes))
        assert all(address.split(":")[0].endswith("7F") for address in site.listening())
        until(lambda: site.attempt("sinfo", "-h", "-o", "%T").stdout == "idle\n")
        site.start("sync")
        yield site
    finally:
        site.stop()
