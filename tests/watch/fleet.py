"""A small fleet whose readings a test writes hour by hour."""

from lightloom.control.watch.engine import LinkWatch
from lightloom.records import Lane
from lightloom.scenario import Scenario

HOUR, DAY = 3_600, 86_400
HEALTHY = {"serial": None, "rx_dbm": -2.0, "pre_fec_ber": 1e-10, "link_downs": 0}


def settings(**changes):
    return Scenario().changed({f"watch.{k}": v for k, v in changes.items()}).watch_settings()


def silent(*_):
    return None


class Fleet:
    """Hosts h0, h1, ... have one link each, whose readings stay as they were last set."""

    def __init__(self, hosts=4, forecaster=None, **changes):
        self.watch = LinkWatch(settings(**{"budget": 1} | changes), forecaster=forecaster)
        self.readings = {f"h{number}": dict(HEALTHY) for number in range(hosts)}
        self.now, self.turns = -HOUR, []
        self.run(24)

    def run(self, hours=1, **changes):
        for host, change in changes.items():
            self.readings[host] |= change
        for _ in range(hours):
            self.now += HOUR
            lanes = [Lane(host, "p", time=self.now, **x) for host, x in self.readings.items()]
            self.turns.append(self.watch.step(self.now, lanes))
        return self.turns[-1]

    def flap(self, *hosts, times=1):
        return self.run(
            **{h: {"link_downs": self.readings[h]["link_downs"] + times} for h in hosts}
        )

    @property
    def held(self):
        return sorted(self.watch.holds.held)

    @property
    def ever_held(self):
        return sorted({hold.host for turn in self.turns for hold in turn.started})
