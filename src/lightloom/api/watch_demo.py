"""The watch's loop on a synthetic fleet, with days pressed into seconds."""

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from lightloom import wire
from lightloom.api.serve import Serving, require_server, run_server
from lightloom.formats.telemetry import Telemetry
from lightloom.records import Lane
from lightloom.scenario import Scenario
from lightloom.units import parse_duration

_HOSTS, _PORTS, _ROUNDS, _PROBATION_ROUNDS = 64, 4, 50, 8


def demo_watch(
    *,
    every: str | float = "1s",
    repeat: bool = False,
    port: int = wire.DEFAULT_PORT,
    on_ready: Callable[[Serving], None] | None = None,
    tell: Callable[[str], object] = lambda _: None,
) -> Serving:
    """Serve the dashboard on loopback for 50 rounds of a planted story, or `repeat` it.

    `tell` is given what befalls the fleet, and what the watch does. Nothing is kept.
    """
    require_server()
    from lightloom.server.run import LiveServer
    from lightloom.server.watch.outside import Surroundings

    every_s = parse_duration(every, "--every")
    probation_s = max(_PROBATION_ROUNDS * every_s, 1)
    settings = {"watch.every": every_s, "watch.probation": probation_s, "watch.budget": 0.05}
    scenario = Scenario().changed(settings | {"server.log_level": "error"})
    rounds, servers, held = count(), list[LiveServer](), set[str]()

    def latest(now_s: float) -> Telemetry:
        nonlocal held
        holds = dict(servers[0].writer.state.holds)
        for host in sorted(holds.keys() - held):
            tell(f"Watch: holds {host}, as {holds[host].hold.reason}.")
        for host in sorted(held - holds.keys()):
            tell(f"Watch: {host} returns.")
        held, (story, step) = set(holds), divmod(next(rounds), _ROUNDS)
        if story and not repeat:
            servers[0].should_exit = True
            return Telemetry()
        with suppress(KeyError):
            tell(f"Fleet: {_NEWS[step].format(*_victims(story))}.")
        read = Telemetry()
        read.lanes += _fleet(story, step, now_s)
        return read

    with TemporaryDirectory() as folder:
        around, db = Surroundings(wired=False, latest=latest), Path(folder) / "demo.db"
        found = [f"A synthetic fleet of {_HOSTS} hosts, whose troubles are planted."]
        address = "127.0.0.1", port
        return run_server(scenario, db, address, around, found, on_ready, on_made=servers.append)


_NEWS = {
    10: "the error rate of {0} ib0 starts to rise",
    16: "dust dims the light that {1} ib0 receives",
    24: "{0} ib0 flaps",
    28: "the connector of {1} ib0 is cleaned",
    34: "the module of {0} ib0 is replaced",
}


def _victims(story: int) -> tuple[str, str]:
    first, second = (f"gpu{(17 + 25 * each + story) % _HOSTS:02}" for each in (0, 1))
    return first, second


def _fleet(story: int, step: int, now_s: float) -> Iterator[Lane]:
    dice, (failing, dusty) = random.Random(story * _ROUNDS + step), _victims(story)
    for host in (f"gpu{number:02}" for number in range(_HOSTS)):
        for port in (f"ib{number}" for number in range(_PORTS)):
            fails, dims = ((host, port) == (each, "ib0") for each in (failing, dusty))
            decades = min(0.5 * (step - 9), 4.8) * (fails and 10 <= step < 34)
            lost_db = min(step - 15, 5) * (dims and 16 <= step < 28)
            yield Lane(
                host,
                port,
                port,
                f"{host}-{port}-{story + (fails and step >= 34)}".upper(),
                now_s,
                tx_dbm=round(dice.gauss(1, 0.03), 2),
                rx_dbm=round(dice.gauss(-1, 0.03) - lost_db, 2),
                link_downs=min(max(step - 23, 0), 3) * fails,
                pre_fec_ber=10 ** (dice.gauss(-9, 0.03) + decades),
            )
