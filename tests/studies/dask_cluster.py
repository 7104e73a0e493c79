"""A Dask scheduler and its workers on loopback, as a user would start them."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from distributed import Client


@contextmanager
def dask_cluster(folder, workers):
    """Yield the scheduler's address and the workers' processes."""
    with ExitStack() as stack:

        def start(*words):
            own = folder / str(time.monotonic_ns())
            own.mkdir()
            local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            command = [sys.executable, "-m", "dask", *map(str, words), *local]
            process = subprocess.Popen(command, cwd=own, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        contact = folder / "scheduler.json"
        start("scheduler", "--port", 0, "--scheduler-file", contact)
        client = stack.enter_context(Client(scheduler_file=str(contact), timeout=120))
        address = json.loads(contact.read_text())["address"]
        started = [start("worker", address, "--no-nanny", "--nthreads", 1) for _ in range(workers)]
        if workers:
            client.wait_for_workers(workers, timeout=120)
        yield address, started
