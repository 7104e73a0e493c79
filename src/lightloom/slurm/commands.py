"""Reading and steering Slurm through its own commands, whose formats outlast its releases."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lightloom.errors import LightloomError
from lightloom.formats.hostlist import expand_hosts

MARK = "lightloom: "
"""It begins our reason on a node, and our part of a job's comment."""

_TIMEOUT_S = 120
_NODE = re.compile(r"^([\w.-]+)\|([a-z_+*~#!%$@^-]+)\|(.*)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Node:
    down: bool
    drained: bool
    reason: str


@dataclass(frozen=True, slots=True)
class Job:
    """A job that holds nodes."""

    partition: str
    hosts: frozenset[str]


def version() -> str:
    """Asked of the daemon, since the clients look for a configuration first, even in the DNS."""
    return _run("slurmctld", "-V").split()[-1]


def environment() -> dict[str, str]:
    """What a script needs to find Slurm's commands and their configuration, as they are here."""
    folders = [str(Path(found).parent)] if (found := shutil.which("scontrol")) else []
    variables = {"PATH": ":".join(dict.fromkeys([*folders, "/usr/local/bin", "/usr/bin", "/bin"]))}
    if configuration := os.environ.get("SLURM_CONF"):
        variables["SLURM_CONF"] = str(Path(configuration).absolute())
    return variables


def nodes() -> dict[str, Node]:
    listed = _run(
        "sinfo", "--all", "--Node", "--noheader", "--Format=NodeList:|,StateComplete:|,Reason:"
    )
    found = {}
    for host, state, reason in _NODE.findall(listed):
        flags = set(re.findall(r"[a-z_]+", state))
        found[host] = Node("down" in flags, bool(flags & {"drain", "fail"}), reason.strip())
    return found


def jobs() -> dict[str, Job]:
    states = "--states=CONFIGURING,RUNNING,RESIZING,SIGNALING,STOPPED,SUSPENDED"
    listed = _run("squeue", "--all", "--noheader", states, "--format=%A|%P|%T|%N")
    rows = (line.split("|") for line in listed.splitlines())
    return {
        job: Job(partition, frozenset(expand_hosts(hosts)))
        for job, partition, state, hosts in rows
        if hosts and state != "COMPLETING"
    }


def set_node(host: str, state: str, reason: str | None = None) -> None:
    because = [f"Reason={MARK}{reason}"] if reason else []
    _run("scontrol", "update", f"NodeName={host}", f"State={state}", *because)


def comment(job: str, text: str) -> None:
    """Say something of a job in `squeue`, after any comment of its owner's."""
    before = _run("squeue", "--noheader", f"--jobs={job}", "--format=%k").rstrip("\n")
    own = "" if before == "(null)" else before.partition(MARK)[0].rstrip()
    _run("scontrol", "update", f"JobId={job}", f"Comment={own}{' ' * bool(own)}{MARK}{text}")


def requeue(job: str) -> None:
    _run("scontrol", "requeue", job)


def _run(*words: str) -> str:
    # These variables would filter the lists, and a job that is not listed loses its slice.
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SQUEUE_", "SINFO_"))
    }
    try:
        done = subprocess.run(
            words,
            capture_output=True,
            text=True,
            errors="replace",
            env=variables,
            timeout=_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LightloomError(f"Slurm's {words[0]} did not run: {error}") from None
    if done.returncode:
        raise LightloomError(f"{' '.join(words[:3])} failed: {' '.join(done.stderr.split())}")
    return done.stdout
