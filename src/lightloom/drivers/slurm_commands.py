"""Reading and steering Slurm through its own commands, whose formats outlast its releases."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lightloom.errors import LightloomError
from lightloom.formats.hostlist import expand_hosts

MARK = "lightloom: "
"""It begins the bridge's reason on a node, and its part of a job's comment."""
WATCH_MARK = "lightloom-watch: "
"""It begins the reason of a drain that is a hold of the link watch, and not the bridge's."""
HELD = "refused again, and held"
"""The Prolog's comment on a job that it holds."""

_TIMEOUT_S = 120
_NODE = re.compile(r"^([\w.-]+)\|([a-z_+*~#!%$@^-]+)\|(.*)$", re.MULTILINE)
_WEIGHT = re.compile(r"^NodeName=(\S+) .*? Weight=(\d+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Node:
    """`flags` are the words of its state, such as `idle`, `drain` and `invalid_reg`."""

    flags: frozenset[str]
    reason: str

    @property
    def held_by_watch(self) -> bool:
        return "drain" in self.flags and self.reason.startswith(WATCH_MARK)


@dataclass(frozen=True, slots=True)
class Allocation:
    """A job that holds nodes. Once it is `COMPLETING`, `hosts` has only those not yet free.

    Commands take its `address`, such as `7_2`: an array's last task has the array's own `number`,
    which would name every task.
    """

    number: str
    address: str
    partition: str
    state: str
    hosts: frozenset[str]
    can_requeue: bool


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


def nodes(only: str | None = None) -> dict[str, Node]:
    columns = "--Format=NodeList:|,StateComplete:|,Reason:"
    which = [f"--nodes={only}"] if only else []
    listed = _run("sinfo", "--all", "--Node", "--noheader", columns, *which)
    return {
        host: Node(frozenset(re.findall(r"[a-z_]+", state)), reason.strip())
        for host, state, reason in _NODE.findall(listed)
    }


def weights(only: str | None = None) -> dict[str, int]:
    """`sinfo` would cut a weight to seven digits."""
    listed = _run("scontrol", "--all", "--oneliner", "show", "node", *([only] if only else []))
    return {host: int(weight) for host, weight in _WEIGHT.findall(listed)}


def allocations() -> list[Allocation]:
    rows = _queue(
        "CONFIGURING,RUNNING,RESIZING,SIGNALING,STOPPED,SUSPENDED,COMPLETING",
        *("JobID", "JobArrayID", "Partition", "State", "NodeList", "BatchFlag", "Requeue"),
    )
    return [
        Allocation(
            number, address, partition, state, frozenset(expand_hosts(hosts)), "0" not in can
        )
        for number, address, partition, state, hosts, *can in rows
        if hosts
    ]


def set_node(host: str, state: str, reason: str | None = None) -> None:
    because = [f"Reason={reason}"] if reason else []
    _run("scontrol", "update", f"NodeName={host}", f"State={state}", *because)


def set_weight(host: str, weight: int) -> None:
    _run("scontrol", "update", f"NodeName={host}", f"Weight={weight}")


def tell(job: Allocation, text: str) -> bool:
    """Say something in a job's comment, after its owner's words, and on its standard error.

    Return whether it is news.
    """
    own, _, before = _comment(job.address).partition(MARK)
    if before == text:
        return False
    comment = f"{own.rstrip()} {MARK}{text}".lstrip()
    # Neither may hold up what follows. Slurm may refuse the first for a job that has shrunk, and
    # refuses the second for one that is suspended or has nobody listening.
    with suppress(LightloomError):
        _run("scontrol", "update", f"JobId={job.address}", f"Comment={comment}")
    with suppress(LightloomError):
        _run("scontrol", "notify", job.number, MARK + text)
    return True


def stop(job: Allocation) -> None:
    """Requeue a job, or else cancel it. It gets SIGTERM, and `KillWait` to save its work."""
    # The parts of a heterogeneous job, such as `7+1`, stop together.
    whole = job.address.partition("+")[0]
    # Without `Incomplete`, a job that has just finished would run again.
    _run(*(("scontrol", "requeue", "Incomplete") if job.can_requeue else ("scancel",)), whole)


def interrupt(job: Allocation) -> None:
    """Send SIGTERM to a job's script and steps, and leave it its nodes."""
    _run("scancel", "--full", "--signal=TERM", job.address)


def release(address: str) -> bool:
    """Release a job if it is the Prolog that holds it, and say whether it was."""
    waiting = _queue("PENDING", "JobArrayID", "Reason")
    if held := [address, "JobHeldUser"] in waiting and MARK + HELD in _comment(address):
        _run("scontrol", "release", address)
    return held


def _comment(address: str) -> str:
    """`squeue` lists every part of a heterogeneous job, and a comment may have several lines."""
    listed = _run("squeue", "--all", "--noheader", f"--jobs={address}", "--format=\x1e%i=%k\x1e")
    text = listed.partition(f"\x1e{address}=")[2].partition("\x1e")[0]
    return "" if text == "(null)" else text


def _queue(states: str, *fields: str) -> list[list[str]]:
    columns = ":|,".join(fields) + ":"
    listed = _run(
        "squeue", "--all", "--array", "--noheader", f"--states={states}", f"--Format={columns}"
    )
    return [line.split("|") for line in listed.splitlines()]


def _run(*words: str) -> str:
    # These variables would filter the lists, and a job that is not listed loses its slice.
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SQUEUE_", "SINFO_", "SCANCEL_"))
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
