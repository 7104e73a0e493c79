"""`compare` on more than one process."""

import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.studies.dask_cluster import dask_cluster


def test_a_real_trace_gives_the_same_numbers_wherever_it_is_run(cli, data, tmp_path):
    words = (
        *("compare", "--jobs", data / "jobs/mira.csv", "--column", "chips=node_num"),
        *("--faults", data / "faults/infinitehbd.json", "--population", 400, "--size-scale", 0.125),
        *("--chips", 1_024, "--seeds", 2, "--design", "ocs,photonic", "--json"),
        *("--set", "compare.warmup=5d", "--set", "compare.period=10d"),
        *("--set", "cluster.spare_servers=1"),
    )
    serial = cli(*words, "--workers", 1).json
    assert all(0 < each["capacity_chips"]["mean"] < each["chips"] for each in serial["designs"])
    assert cli(*words, "--workers", 2).json == serial
    with dask_cluster(tmp_path, 1) as (address, _):
        assert cli(*words, "--scheduler", address).json == serial


def test_a_scheduler_with_no_workers_gets_a_message(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("lightloom.studies.workers._NO_WORKERS_S", 1)
    with dask_cluster(tmp_path, 0) as (address, _):
        outcome = cli("compare", "--scheduler", address)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert "no workers" in outcome.err


@pytest.mark.parametrize("workers", [1, 2])
def test_progress_is_shown_and_ctrl_c_ends_it_with_no_traceback(workers):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "lightloom", "compare", "--design", "static,ocs"]
    command += ["--workers", str(workers)]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        command,
        stderr=theirs,
        start_new_session=True,
        env=environment,
        # A shell makes its background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        try:
            shown = b""
            while b"ranking" not in shown:
                shown += os.read(ours, 4_096)
            # A terminal sends it to the workers too.
            os.killpg(process.pid, signal.SIGINT)
            with suppress(OSError):
                while more := os.read(ours, 4_096):
                    shown += more
            assert process.wait(60) == 130
        finally:
            process.kill()
            os.close(ours)
    assert not re.search(rb"Traceback|KeyboardInterrupt|Error|distributed", shown), shown.decode()


def start_comparing():
    """The command's process, once it has two workers, and their ids."""
    command = [sys.executable, "-m", "lightloom", "compare", "--design", "static,ocs"]
    process = subprocess.Popen([*command, "--workers", "2"], stderr=subprocess.PIPE, text=True)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while len(workers := children.read_text().split()) < 2:
        time.sleep(0.05)
    return process, workers


@pytest.mark.skipif(sys.platform != "linux" or sys.version_info >= (3, 14), reason="needs fork")
def test_a_worker_that_is_killed_gets_one_line_and_workers_do_not_outlive_the_command():
    process, workers = start_comparing()
    with process:
        os.kill(int(workers[0]), signal.SIGKILL)
        assert (process.wait(60), process.stderr.read().count("\n")) == (1, 1)
    process, _ = start_comparing()
    with process:
        process.kill()
        # The pipe ends only when the workers, which hold it too, have gone.
        assert process.communicate(timeout=60)[1] == ""
