"""Servers to test, and an independent way to see where their devices send light."""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg

from lightloom.scenario import Scenario
from lightloom.server.run import LiveServer
from lightloom.server.watch.outside import Surroundings
from tests.support import unavailable

TOKEN = "the-operator's-token"
QUICK = {"cluster.racks": 2, "devices.max_backoff": "20ms", "server.log_level": "error"}


def tenant(name, **quotas):
    """A tenant's settings. Its token is its name."""
    return {"name": name, "token_sha256": hashlib.sha256(name.encode()).hexdigest(), **quotas}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class Api(httpx.Client):
    """A client with the operator's token."""

    def __init__(self, url):
        # The default would spend a tenth of a second loading authorities that plain HTTP ignores.
        super().__init__(
            base_url=url, headers=bearer(TOKEN), timeout=120, trust_env=False, verify=False
        )

    def create(self, name, shape, expect=201, headers=None, **body):
        answer = self.put(f"/v1/slices/{name}", json={"shape": shape, **body}, headers=headers)
        assert answer.status_code == expect, answer.text
        return answer.json()

    def slice(self, name):
        return self.get(f"/v1/slices/{name}").json()

    def listed(self, what, headers=None, **query):
        """Every page of a list."""
        found = []
        while True:
            page = self.get(f"/v1/{what}", params=query, headers=headers).raise_for_status().json()
            found += page[what]
            if page["next"] is None:
                return found
            query["cursor"] = page["next"]

    def metric(self, name):
        lines = self.get("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))


class Running(Api):
    """A server in a thread of this process, on loopback, and a client of it."""

    def __init__(self, db, settings=None, act=False, **options):
        options.setdefault("around", Surroundings(act=act))
        scenario = Scenario().changed({**QUICK, "server.wait": "60s", **(settings or {})})
        self.server = LiveServer(scenario, str(db), ("127.0.0.1", 0), TOKEN, **options)
        self.devices = self.server.writer.parts.devices
        ready = threading.Event()
        self._thread = threading.Thread(target=self.server.run_until_stopped, args=[ready.set])
        self._thread.start()
        assert ready.wait(60)
        super().__init__(self.server.url)

    def stop(self):
        self.server.should_exit = True
        self._thread.join()
        self.close()

    def connections(self):
        """For each simulated device, the pairs of ports that pass light."""
        return {
            name: [
                each[1:]
                for each, status in device.connections.copy().items()
                if status == "connected"
            ]
            for name, device in self.devices.items()
        }

    def is_lit_as_listed(self):
        return traced(self.connections()) == promised(self.listed("slices"))


def promised(slices):
    """The circuits of these slices, each as the chips and servers along it, either way round."""
    paths = [
        (each["ends"][0], *each["via"], each["ends"][1]) for s in slices for each in s["circuits"]
    ]
    return Counter(min(path, path[::-1]) for path in paths)


def traced(connections):
    """Follow light from every chip's port, by the documented names of ports alone.

    The result compares with `promised`. Each connection that is on no whole circuit spoils it.
    """
    across, leads = {}, {}
    for device, pairs in connections.items():
        for a, b in pairs:
            for port, other in ((a, b), (b, a)):
                if across.setdefault((device, port), other) != other:
                    return Counter([("two connections on", device, port)])
                if port.startswith("w"):
                    leads[device.split(".")[0], port] = device
    switches = {(d.split(".")[1], port): d for d, port in across if d.startswith("pod")}
    found = Counter()

    def cross(device, port):
        other = across.pop((device, port))
        del across[device, other]
        return other

    for device, port in [end for end in across if end[1].startswith("c")]:
        if (device, port) not in across:
            continue
        path = [f"{device}.{port.split('.')[0]}", device]
        try:
            while not (port := cross(device, port)).startswith("c"):
                (rack, server), (toward, number) = device.split("."), port.split(".")
                if toward.startswith("s"):
                    device, port = f"{rack}.{toward}", f"{server}.{number}"
                else:
                    entry = f"{rack}.{number}"
                    rack, face = cross(switches[toward, entry], entry).split(".")
                    port = f"{toward}.{face}"
                    device = leads[rack, port]
                path.append(device)
            path.append(f"{device}.{port.split('.')[0]}")
        except KeyError:
            path.append("darkness")
        found[min(tuple(path), tuple(path[::-1]))] += 1
    return found + Counter(("stray", *end) for end in across)


class Postgres:
    """A PostgreSQL of our own, on loopback."""

    def __init__(self, folder):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        self._programs = Path(found[-1] or unavailable("needs PostgreSQL's initdb")).parent
        self._data = folder / "data"
        # PostgreSQL refuses to run as root.
        self._as = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(folder, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        command = [self._programs / "initdb", "-D", self._data, "-U", "test", "-A", "trust", "-N"]
        made = subprocess.run([*command, "-E", "UTF8"], capture_output=True, text=True, **self._as)
        assert made.returncode == 0, made.stderr
        self._databases = 0
        self.start()

    def start(self):
        command = [self._programs / "postgres", "-D", self._data, "-h", "127.0.0.1", "-k", ""]
        self._process = subprocess.Popen(
            [*command, "-p", str(self._port)], stderr=subprocess.DEVNULL, **self._as
        )
        until(self._answers)

    def stop(self, how=signal.SIGINT):
        """SIGQUIT stops it as a crash would, with no checkpoint."""
        self._process.send_signal(how)
        self._process.wait()

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self._port}/{database}"

    def new_database(self):
        self._databases += 1
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE store{self._databases}")
        return self.url(f"store{self._databases}")

    def _answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def own_postgres():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(folder))
        try:
            yield postgres
        finally:
            postgres.stop()
