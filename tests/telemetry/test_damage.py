"""Damaged input gets an answer that triage can use, or a one-line error."""

import json
import random
from dataclasses import asdict
from pathlib import Path

import pytest

from lightloom.errors import InputError
from lightloom.formats.inventory import read_inventory
from lightloom.formats.telemetry import parse_telemetry
from lightloom.optics.triage.engine import Triage
from lightloom.optics.triage.settings import TriageSettings
from tests.telemetry import samples

ROUNDS = 300
CASES = Path(__file__).parent / "cases"
SCRAPS = [
    *'\n\t :,;."[]{}#-/|\0\N{ARABIC-INDIC DIGIT THREE}\N{SUPERSCRIPT TWO}',
    *("", "..", "nan", "inf", "-inf", "1e999", "1e-320", "9" * 5000, "N/A", "0", "\n# time: "),
]
ODD_VALUES = [None, True, [], {}, [[1]], [{}], {"values": 3}, "", "x", -1, 0, 1e308, 10**400, "inf"]
SAMPLES = {sample.__name__: sample() for sample in samples.ONE_LANE} | {
    "external_laser": samples.external_laser(),
    "gnmic": samples.gnmic(),
    "ethtool_json": samples.ethtool_json(more='"tx_fault": ["Yes"], "module_state": 5, '),
    "junos": samples.junos(more="TEC fault alarm : On\n"),
    "ios": samples.ios(bias="0.1 --"),
    **{case.name: case.read_text() for case in sorted(CASES.glob("*.json"))},
    "wrapped": '{"TRANSCEIVER_DOM_SENSOR|E": {"expireat": 9, "ttl": 1, "value": {"tx1bias": "7"}}}',
    "log": f"# host: n1\n# time: 1d\n{samples.ethtool()}# time: 2d\n{samples.ethtool()}",
    "history": "hours,unit,increase,temp\n0,a,0,40\n10,a,1.5,41\n20,a,2,45\n30,a,4,40\n",
    "dated": "time,lane,bias,tx_low_alarm\n2026-03-01,1,7,-5\n2026-03-02,1,8,-5\n",
}


def scratched(text, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        scrap = chance.choice([*SCRAPS, text[chance.randrange(at + 1) : at]])
        text = text[:at] + scrap + text[at + chance.choice([0, 0, 1, 3, 30, len(text)]) :]
    return text


def swapped(node, chance):
    """Replace one value somewhere in a JSON document."""
    if not node or not isinstance(node, dict | list) or chance.random() < 0.12:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    node[key] = swapped(node[key], chance)
    return node


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_telemetry_gets_an_answer_or_a_clear_error(name):
    chance, text, answers = random.Random(name), SAMPLES[name], 0
    for _ in range(ROUNDS):
        damaged = scratched(text, chance)
        if text[0] in "[{" and chance.random() < 0.7:
            damaged = json.dumps(swapped(json.loads(text), chance))
        try:
            lanes = parse_telemetry(damaged, "posted").lanes
        except InputError as error:
            assert str(error).startswith("posted"), damaged
            assert "\n" not in str(error)
            assert len(str(error)) < 2500
            continue
        answers += 1
        json.dumps([asdict(lane) for lane in lanes], allow_nan=False)
        assert all(lane.lane >= 1 and lane.module for lane in lanes), damaged
        triage, now = Triage(["n1"], TriageSettings(1)), max([0, *(x.time or 0 for x in lanes)])
        triage.observe(lanes, now)
        assert all(0 <= (module.risk or 0) <= 1 for module in triage.module_risks(now))
        json.dumps(triage.snapshot(), allow_nan=False)
    assert 0 < answers < ROUNDS


def test_a_damaged_inventory_gets_an_answer_or_a_clear_error(tmp_path):
    text = "server,host,port,serial\nr0.s0,n0,,\nr0.s1,n1,,\nr0.s0,sw,e0,A\nr0.s1,sw,e4,B\n"
    chance, path, answers = random.Random(0), tmp_path / "inventory.csv", 0
    for _ in range(ROUNDS):
        path.write_text(scratched(text, chance))
        try:
            inventory = read_inventory(path)
        except InputError as error:
            assert str(error).startswith(str(path))
            continue
        answers += 1
        assert set(inventory.owners.values()) == set(inventory.servers) >= set(inventory.hosts)
    assert 0 < answers < ROUNDS
