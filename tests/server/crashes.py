"""Rounds of `kill -9` under load. `benchmarks/server_crashes.py` runs the long version.

Each client works on names of its own, one request at a time, and remembers what it was told. So
after a kill, at most one name of each client may be in either of two states. Half the clients
ask for an hour's notice, and drain their own slices' servers: such a slice may change only after a
fault, or once its client has agreed.
"""

import json
import random
import shutil
import threading
import time
from collections import Counter

import httpx

from tests.server.processes import Process
from tests.server.support import Api, promised, traced, until

RACKS = 4
SHAPES = ["1x1x1", "1x1x2", "2x2x1", "2x2x1", "2x2x2", "2x2x2", "2x2x4", "2x4x4", "4x4x4", "4x4x8"]
SERVERS = [f"r{rack}.s{server}" for rack in range(RACKS) for server in range(17)]
DRAINED = SERVERS[1:40:20]
NOTICE_S = 3_600
ENDS = ("withdrawn", "repaired", "broken")
PARTS = [
    *SERVERS,
    *(f"{server}.c1" for server in SERVERS[::3]),
    *(f"r{rack}.{link}" for rack in range(RACKS) for link in ("s0-s4.f1", "s5-s9.f0", "w3.p0")),
]


class Client:
    """`told` maps each path to what its PUT was answered with; `doubt` is the one in flight."""

    def __init__(self, paths, seed, notice=None):
        self.paths, self.told, self.doubt = paths, {}, None
        self.notice, self.seen = notice, Counter()
        self.moves = {}
        """For each slice, the move last seen announced, which it has not agreed to."""
        self._drain = None
        self.acknowledged = 0
        self.surprises = []
        self._random = random.Random(seed)

    def work(self, url):
        try:
            with Api(url) as api:
                while True:
                    self._change(api, self._random.choice(self.paths))
        except httpx.TransportError:
            pass
        except AssertionError as surprise:
            self.surprises.append(surprise)

    def _change(self, api, path):
        if self.notice and path in self.told and self._random.random() < 0.8:
            self._move(api, path)
            return
        self.doubt = path
        self.moves.pop(path, None)
        if path in self.told:
            answer = api.delete(path)
            assert answer.status_code in (202, 204), answer.text
            del self.told[path]
        else:
            answer = api.put(path, json=self._body(path))
            assert answer.status_code in (201, 202, 409), answer.text
            if answer.status_code == 409:
                self.doubt = None
                return
            self.told[path] = answer.json()
        self.doubt = None
        self.acknowledged += 1

    def _move(self, api, path):
        """Agree to the move last seen, or else drain a server to have one announced."""
        if self.moves.pop(path, None):
            answer = api.post(f"{path}/move")
            assert answer.status_code in (200, 202, 409), answer.text
            if answer.is_success:
                self.seen["moves agreed to"] += 1
                self.told[path] = answer.json()
                self.acknowledged += 1
            return
        if self._drain:
            assert api.delete(self._drain).status_code in (202, 204, 404)
        server = self._random.choice(self.told[path]["chips"])["id"].rpartition(".")[0]
        self._drain = f"/v1/drains/{server}"
        if server not in DRAINED:
            assert api.put(self._drain).status_code in (200, 201, 202)
        else:
            self._drain = None
        found = self.told[path] = api.get(path).raise_for_status().json()
        if found["move"]:
            self.moves[path] = found["move"]

    def _body(self, path):
        if "/slices/" in path:
            return {"shape": self._random.choice(SHAPES), "notice": self.notice}
        return {"part": self._random.choice(PARTS)} if "/faults/" in path else None

    def check(self, found, events):
        """Nothing that was acknowledged is lost, and nothing is there that was never asked for."""
        assert not self.surprises, self.surprises
        for path in self.paths:
            told, now = self.told.get(path), found.get(path)
            assert path == self.doubt or (told is None) == (now is None), (path, told, now)
            if told and now and "shape" in told:
                assert now["shape"] == told["shape"] and now["generation"] >= told["generation"]
                assert now["notice_s"] == told["notice_s"]
                if now["generation"] == told["generation"]:
                    assert (now["chips"], now["circuits"]) == (told["chips"], told["circuits"])
            elif told and now:
                assert now.get("part") == told.get("part")
        for path, move in list(self.moves.items()):
            its = [each for each in events if path.endswith(f"/{each['subject']}")]
            ended = [
                e for e in its if e["kind"] in ENDS and e["time"] > move["deadline"] - NOTICE_S
            ]
            assert found[path]["move"] == move or ended, (path, move, found[path]["move"])
            self.seen["announced moves that outlived a kill"] += found[path]["move"] == move
        for each in events if self.notice else ():
            if each["kind"] == "moved" and f"/v1/slices/{each['subject']}" in self.paths:
                assert each["by"], f"moved without its client's word: {each}"
        self.moves = {p: found[p]["move"] for p in self.paths if found.get(p, {}).get("move")}
        self.told, self.doubt = {path: found[path] for path in self.paths if path in found}, None


def crash_rounds(folder, db, rounds, seed=0):
    """Return counts of what the rounds met. Any loss raises AssertionError."""
    dice, seen, devices = random.Random(seed), Counter(), folder / "devices"
    words = ["--db", db, "--racks", RACKS, "--set", f"devices.simulated_folder={devices}"]
    words += ["--set", "devices.simulated_delay=2ms", "--set", "server.log_level=error"]
    groups = [[f"/v1/slices/c{client}-{name}" for name in range(3)] for client in range(6)]
    groups += [[f"/v1/faults/f{name}" for name in range(3)]]
    groups += [[f"/v1/drains/{server}" for server in DRAINED]]
    clients = [Client(paths, dice.random(), NOTICE_S * (at < 3)) for at, paths in enumerate(groups)]
    cursor = 0
    for number in range(rounds + 1):
        if number % 4 == 0:
            # This one dies while it starts, migrates, or mends what the last kill left.
            with Process(folder, *words):
                time.sleep(dice.uniform(0, 0.6))
            seen["kills while starting"] += 1
        if number % 3 == 2:
            shutil.rmtree(devices)
            seen["cold boots of every device"] += 1
        before = _connections(devices)
        with Process(folder, *words) as process, process.api() as api:
            found = _converged(api, devices)
            seen["restarts that had devices to mend"] += before != _connections(devices)
            seen["requests left unanswered"] += sum(bool(each.doubt) for each in clients)
            events = api.listed("events", limit=1000, cursor=cursor)
            for client in clients:
                client.check(found, events)
            cursor = events[-1]["id"] if events else cursor
            if number == rounds:
                break
            target = sum(client.acknowledged for client in clients) + dice.randint(1, 30)
            threads = [threading.Thread(target=each.work, args=[process.url()]) for each in clients]
            for thread in threads:
                thread.start()
            until(lambda target=target: sum(each.acknowledged for each in clients) >= target)
            time.sleep(dice.uniform(0, 0.05))
        for thread in threads:
            thread.join()
        assert "Traceback" not in process.err.read_text(), process.err.read_text()
        seen["kills under load"] += 1
    seen["changes acknowledged"] = sum(client.acknowledged for client in clients)
    return sum((client.seen for client in clients), seen)


def _converged(api, devices):
    """Wait until the devices light just what the server lists. Return all that it holds."""

    def settled():
        slices = api.listed("slices")
        chips = Counter(chip["id"] for each in slices for chip in each["chips"])
        assert max(chips.values(), default=1) == 1, chips.most_common(1)
        still = all(each["state"] in ("ready", "broken") for each in slices)
        if still and traced(_connections(devices)) == promised(slices):
            return [slices]
        time.sleep(0.05)
        return None

    [slices] = until(settled)
    racks = api.get("/v1/cluster").json()["racks"]
    return {
        **{f"/v1/slices/{each['name']}": each for each in slices},
        **{f"/v1/faults/{each['id']}": each for each in api.listed("faults")},
        **{f"/v1/drains/{name}": {"server": name} for rack in racks for name in rack["drains"]},
    }


def _connections(devices):
    return {
        path.stem: sorted(
            (a, b) for _, a, b, status in json.loads(path.read_text()) if status == "connected"
        )
        for path in devices.glob("*.json")
    }
