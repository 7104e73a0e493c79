"""What a switch's ports say of its modules: which are lanes of one, and which are shut down."""

import re
from collections.abc import Iterable, Iterator

from lightloom.formats.telemetry.sensors import WHOLE_MODULE, Capture

# EOS names a lane after its cage: Et49/2, or in a chassis, Et3/17/2.
_EOS_LANE = re.compile(r"(Et(?:hernet)?\d+(/\d+)?)/(\d{1,9})")
_MOST_LANES = 16
_SAME_SENSOR = {"temperature": 0.1, "voltage": 0.011}
_SHUT = re.compile(
    r"^[ \t]*+(?:Physical interface: )?([A-Za-z-]++\d[\d/:]*+)"
    r"(?!.{0,200}(?:connect|err-?disabled))"
    r".{0,200}?[ (](?:disabled|admin(?:istratively)? down)\b",
    re.MULTILINE | re.IGNORECASE,
)
_NAME = re.compile(r"([a-z]{2})[a-z-]*(\d.*)")


def join_lanes(captures: Iterable[Capture]) -> list[Capture]:
    """Make one module of the rows that EOS prints for its lanes, under the first one's port."""
    runs: list[list[tuple[int, Capture]]] = []
    last_cage = None
    for capture in captures:
        match = _EOS_LANE.fullmatch(capture.port or "")
        cage, lane = (match[1], int(match[3])) if match else (None, 0)
        if not cage or cage != last_cage or lane <= runs[-1][-1][0]:
            runs.append([])
        runs[-1].append((lane, capture))
        last_cage = cage
    return [
        capture
        for run in runs
        for capture in ([_joined(run)] if _is_one_module(run) else [each for _, each in run])
    ]


def _is_one_module(run: list[tuple[int, Capture]]) -> bool:
    """In a chassis, Et3/1 and Et3/2 may be two modules of a card. One has one set of sensors."""
    match = _EOS_LANE.fullmatch(run[0][1].port or "")
    if not match or not 0 < run[0][0] <= run[-1][0] <= _MOST_LANES:
        return False
    serials = [capture.serial for _, capture in run if capture.serial]
    if match[2] or len(serials) > 1:
        return len(set(serials)) <= 1
    sensors = {
        quantity: [c.values[0, quantity] for _, c in run if (0, quantity) in c.values]
        for quantity in WHOLE_MODULE
    }
    return len(sensors["temperature"]) > 1 and all(
        max(read) - min(read) <= _SAME_SENSOR[name] for name, read in sensors.items() if read
    )


def _joined(run: list[tuple[int, Capture]]) -> Capture:
    port, *others = (capture.port or "" for _, capture in run)
    module = Capture("switch", None, port, port.rpartition("/")[0], other_ports=tuple(others))
    for number, row in run:
        # A row that numbers its own lanes keeps them.
        moved = {1: number} if all(lane <= 1 for lane, _ in row.values) else {}
        module.serial, module.time = module.serial or row.serial, module.time or row.time
        module.copper |= row.copper
        module.limits |= row.limits
        module.values |= {(moved.get(at, at), name): x for (at, name), x in row.values.items()}
        module.flags += [flag._replace(lane=moved.get(flag.lane, flag.lane)) for flag in row.flags]
        module.doubts += [(at and moved.get(at, at), text) for at, text in row.doubts]
    return module


def shut_in_text(text: str) -> list[str]:
    """The ports that `show interfaces`, with or without `status`, shows as shut down."""
    return _SHUT.findall(text)


def shut_in_json(documents: Iterable[object]) -> Iterator[str]:
    """The same, from EOS's `show interfaces status` or SONiC's table of ports."""
    for document in documents:
        for key, row in document.items() if isinstance(document, dict) else ():
            if key == "interfaceStatuses" and isinstance(row, dict):
                for port, state in row.items():
                    if isinstance(state, dict) and state.get("linkStatus") == "disabled":
                        yield port
            elif isinstance(row, dict) and (port := re.match(r"PORT(?:_TABLE)?[|:](.+)", key)):
                fields = row.get("value", row)
                if isinstance(fields, dict) and fields.get("admin_status") == "down":
                    yield port[1]


def switch_off(captures: Iterable[Capture], ports: Iterable[str]) -> None:
    """Note the lanes that are dark on purpose. An external laser may feed other ports too."""
    shut = set(map(_short, ports))
    for capture in captures if shut else ():
        names = [capture.port or "", *capture.other_ports]
        down = [name for name in names if _short(name) in shut]
        lit = any(value for (_, quantity), value in capture.values.items() if quantity == "bias")
        if down == names or (down and not lit and capture.collector == "switch"):
            capture.enabled[0] = False
        elif capture.collector == "switch":
            capture.enabled |= {int(name.rpartition("/")[2]): False for name in down}


def _short(port: str) -> str:
    """Listings cut Ethernet1/1 to Eth1/1 or Et1/1."""
    return _NAME.sub(r"\1\2", port.lower())
