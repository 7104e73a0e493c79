import math
import random

import pytest

from lightloom.optics.triage.engine import Triage
from lightloom.optics.triage.modules import ModuleHistory
from lightloom.optics.triage.settings import TriageSettings
from lightloom.records import Lane

DAY_S = 86_400
HOSTS = [f"h{number}" for number in range(6)]


def reading(host, port, serial, time_s, rise, lane=1):
    return Lane(
        host=host,
        port=port,
        module=port,
        serial=serial,
        time=time_s,
        lane=lane,
        bias_rise_percent=rise,
    )


@pytest.mark.parametrize("seed", range(10))
def test_each_servers_chance_is_that_of_its_modules_as_they_move_and_go_stale(seed):
    dice, now = random.Random(seed), 0.0
    triage = Triage(HOSTS, TriageSettings(1, max_age_s=3 * DAY_S))
    for _ in range(150):
        now += dice.choice([0, 0.1, 0.5, 2]) * DAY_S
        lanes = [
            reading(
                dice.choice(HOSTS),
                dice.choice("ab"),
                dice.choice([None, *"ABCDEFGHIJKLMNOP"]),
                now - dice.choice([0, DAY_S]),
                dice.uniform(0, 9),
                dice.randint(1, 2),
            )
            for _ in range(dice.randrange(4))
        ]
        triage.observe(lanes, now)
        # `module_risks` walks the whole fleet afresh.
        modules = [each for each in triage.module_risks(now) if each.risk]
        expected = [1 - math.prod(1 - m.risk for m in modules if h in m.servers) for h in HOSTS]
        chances = triage.chances(now)
        assert list(chances) == pytest.approx(expected) if modules else chances is None


def test_a_reading_looks_only_at_the_modules_of_its_own_server(monkeypatch):
    triage, looked, worst = Triage(HOSTS, TriageSettings(1)), [], ModuleHistory.worst
    triage.observe([reading(h, f"p{n}", f"{h}-{n}", 0, 1) for h in HOSTS for n in range(9)], 0)
    triage.refresh(0)
    monkeypatch.setattr(ModuleHistory, "worst", lambda m, s: looked.append(m.host) or worst(m, s))
    triage.observe([reading("h2", "p0", "h2-0", 60, 11)], 60)
    triage.refresh(60)
    assert (triage.hot_spares(60), triage.modules.changed) == (["h2"], {"serial h2-0"})
    assert set(looked) == {"h2"}
