"""OpenConfig's transceiver model: a JSON tree of components, or gnmic's updates and events."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

from lightloom.formats.cells import refuse, shown
from lightloom.formats.telemetry.sensors import (
    WHOLE_MODULE,
    Capture,
    Quantity,
    Severity,
    is_raised,
    lane_number,
    number,
    serial_number,
)

_QUANTITIES: dict[str, Quantity] = {
    "laser-bias-current": "bias",
    "output-power": "tx",
    "input-power": "rx",
    "temperature": "temperature",
    "module-temperature": "temperature",
    "supply-voltage": "voltage",
}
_SEVERITIES: dict[str, Severity] = {
    "CRITICAL": "alarm",
    "MAJOR": "alarm",
    "MINOR": "warning",
    "WARNING": "warning",
}
_FAULTS = {
    "fault-condition": "a module fault",
    "equipment-failure": "an equipment failure",
    "tx-failure": "a transmitter fault",
}
_STATES = (*_FAULTS, "tx-laser", "enabled", "rx-los")
_STATISTICS = ("avg", "min", "max", "latest-value")
_LIST_KEYS = {"component": "name", "channel": "index", "threshold": "severity"}
# A step of a gNMI path. A key may hold slashes, as in `component[name=Ethernet1/1]`.
_STEP = re.compile(r"([^/\[\]]+)(?:\[[^=\[\]]*=([^\[\]]*)\])?")
# gNMI counts time in nanoseconds.
_NANOSECONDS = 1e9


@dataclass(frozen=True, slots=True)
class _Path:
    """Where a value lies: the containers above it, and the key of each list on the way."""

    steps: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)

    def down(self, step: str, key: object = None) -> "_Path":
        step = step.rpartition(":")[2]
        keys = self.keys if key is None else {**self.keys, step: str(key)}
        return _Path((*self.steps, step), keys)

    def ending_in(self, value: object) -> "_Leaf":
        parent, leaf = ("", *self.steps)[-2:]
        channel, threshold = self.keys.get("channel"), self.keys.get("threshold", "")
        holder = next((step for step in self.steps if step in _HOLDERS), "")
        return channel, threshold, holder, parent, leaf, value


_HOLDERS = ("transceiver", "optical-channel")
# Channel, threshold, which of _HOLDERS it is in, the last two steps, and the value. A plain tuple,
# since the garbage collector would scan every kept path again and again.
_Leaf = tuple[str | None, str, str, str, str, object]
Leaves = list[_Leaf]
Messages = list[tuple[float | None, Leaves]]


def parse_openconfig(messages: list[object], where: str) -> list[Capture]:
    """Read every component that has optical readings."""
    components: defaultdict[tuple[str | None, str], Messages] = defaultdict(list)
    for message in messages:
        if not isinstance(message, dict):
            continue
        tags = message.get("tags")
        source = (tags if isinstance(tags, dict) else message).get("source")
        host = re.sub(r":\d+$", "", source) if isinstance(source, str) else None
        stamp = number(message.get("timestamp"), f"{where}, timestamp") if host else None
        if stamp is not None and not 1e17 < stamp < 1e20:
            refuse(f"{where}, timestamp", stamp, "is not nanoseconds since 1970; export it again")
        found: defaultdict[str, Leaves] = defaultdict(list)
        for path, value in _message_leaves(message):
            if "component" in path.keys:
                found[path.keys["component"]].append(path.ending_in(value))
        for name, leaves in found.items():
            components[host, name].append((stamp and stamp / _NANOSECONDS, leaves))
    _join_optical_channels(components)
    return [
        capture
        for (host, name), messages in components.items()
        for capture in _captures(host, name, messages, f"{where}, {shown(name)}")
    ]


def _named(messages: Messages, name: str) -> dict[str, str | None]:
    """The values of the leaves with this name, each with its channel."""
    return {str(leaf[5]): leaf[0] for _, leaves in messages for leaf in leaves if leaf[4] == name}


def _join_optical_channels(components: dict[tuple[str | None, str], Messages]) -> None:
    """A coherent module's laser is a component of its own. Give its readings to the module."""
    owners = {
        (host, optical): (name, channel)
        for (host, name), messages in components.items()
        for optical, channel in _named(messages, "associated-optical-channel").items()
    }
    children: defaultdict[tuple[str | None, str], list[str]] = defaultdict(list)
    for (host, name), messages in components.items():
        if any(leaf[2] == "optical-channel" for _, leaves in messages for leaf in leaves):
            children[host, next(iter(_named(messages, "parent")), "")].append(name)
    for (host, parent), names in children.items():
        held = {leaf[2] for _, leaves in components.get((host, parent), ()) for leaf in leaves}
        for name in names:
            only_child = (parent, None) if len(names) == 1 and "transceiver" in held else None
            owner, channel = owners.get((host, name)) or only_child or (name, None)
            if owner != name and (host, owner) in components:
                components[host, owner] += [
                    (
                        time,
                        [(channel, *leaf[1:]) for leaf in leaves if leaf[2] == "optical-channel"],
                    )
                    for time, leaves in components.pop((host, name))
                ]
                components[host, owner].sort(key=lambda message: message[0] or 0)


def _message_leaves(message: dict[str, object]) -> Iterator[tuple[_Path, object]]:
    updates, tags, values = (message.get(key) for key in ("updates", "tags", "values"))
    if isinstance(tags, dict) and isinstance(values, dict):
        # An event has the keys of its path in tags such as `component_name`.
        for name, value in values.items():
            path = _Path()
            for step in name.split("/"):
                bare = step.rpartition(":")[2]
                path = path.down(step, tags.get(f"{bare}_{_LIST_KEYS.get(bare)}"))
            yield from _leaves(value, path)
        return
    if not isinstance(updates, list):
        yield from _leaves(message, _Path())
        return
    for update in updates:
        if isinstance(update, dict) and isinstance(update.get("values"), dict):
            path = _Path()
            for step, key in _STEP.findall(f"{message.get('prefix', '')}/{update.get('Path', '')}"):
                path = path.down(step, key or None)
            for value in update["values"].values():
                yield from _leaves(value, path)


def _leaves(node: object, path: _Path) -> Iterator[tuple[_Path, object]]:
    if not isinstance(node, dict):
        yield path, node
        return
    if (node or path.steps[-1:] == ("instant",)) and node.keys() <= {"digits", "precision"}:
        # gNMI's Decimal64, from which a part that is 0 is left out.
        yield path, f"{node.get('digits', 0)}e-{node.get('precision', 0)}"
        return
    for name, child in node.items():
        key = _LIST_KEYS.get(name.rpartition(":")[2])
        for item in child if isinstance(child, list) else [child]:
            label = None
            if key and isinstance(item, dict):
                holders = (item, item.get("state"), item.get("config"))
                label = next(
                    (at[key] for at in holders if isinstance(at, dict) and key in at), None
                )
            yield from _leaves(item, path.down(name, label))


def _captures(host: str | None, name: str, messages: Messages, place: str) -> list[Capture]:
    """A reading that comes again starts a new capture. Limits, states and the serial carry over."""
    every = [leaf for _, leaves in messages for leaf in leaves]
    if not any(holder or channel for channel, _, holder, *_ in every):
        return []
    numbers = {leaf[0]: lane_number(leaf[0], place) for leaf in every if leaf[0] is not None}
    # Some devices count channels from 0.
    lanes = {index: lane + (0 in numbers.values()) for index, lane in numbers.items()}
    sources = _sources(every, lanes)
    captures = [Capture("openconfig", host, name)]
    states: dict[tuple[int, str], bool] = {}
    for time, group in groupby(messages, itemgetter(0)):
        leaves = [leaf for _, some in group for leaf in some]
        readings = [
            (*sources[leaf[0], leaf[2], leaf[3]], leaf[5])
            for leaf in leaves
            if leaf[4] == "instant" and (leaf[0], leaf[2], leaf[3]) in sources
        ]
        capture = captures[-1]
        if any((lane, quantity) in capture.values for lane, quantity, _ in readings):
            capture = Capture(
                "openconfig", host, name, serial=capture.serial, limits=capture.limits
            )
            captures.append(capture)
        for lane, quantity, value in readings:
            capture.read(lane, quantity, value)
        capture.time = time if readings or capture.time is None else capture.time
        for channel, threshold, holder, parent, leaf, value in leaves:
            stem, _, end = leaf.rpartition("-")
            severity = _SEVERITIES.get(threshold.rpartition(":")[2])
            if leaf == "serial-no":
                capture.serial = serial_number(value) or capture.serial
            elif parent == "state" and leaf in _STATES and (holder or leaf != "enabled"):
                states[lanes.get(channel or "", 0), leaf] = is_raised(value)
            elif severity and stem in _QUANTITIES and end in ("upper", "lower"):
                side = "high" if end == "upper" else "low"
                capture.read_limit(_QUANTITIES[stem], (side, severity), value)
        _note_states(capture, states)
    _note_unread(captures[-1], every, {quantity for _, quantity in sources.values()})
    return captures


def _sources(
    leaves: Leaves, lanes: dict[str, int]
) -> dict[tuple[str | None, str, str], tuple[int, Quantity]]:
    """Which leaf gives each reading: a channel's own, or with one lane, the whole module's."""
    found: dict[tuple[int, Quantity], tuple[str | None, str, str]] = {}
    offered = dict.fromkeys((leaf[0], leaf[2], leaf[3]) for leaf in leaves if leaf[4] == "instant")
    for source in sorted(offered, key=lambda at: (at[0] is None, at[1] == "optical-channel")):
        channel, holder, container = source
        if (quantity := _QUANTITIES.get(container)) in WHOLE_MODULE and quantity:
            found.setdefault((0, quantity), source)
        elif quantity and (channel or (holder and len(lanes) <= 1)):
            found.setdefault(
                (lanes.get(channel or "", max(lanes.values(), default=1)), quantity), source
            )
    return {source: reading for reading, source in found.items()}


def _note_states(capture: Capture, states: dict[tuple[int, str], bool]) -> None:
    noted = {(flag.lane, flag.what) for flag in capture.flags}
    for (lane, leaf), raised in states.items():
        if leaf == "tx-laser" or (leaf == "enabled" and not raised):
            capture.enabled[lane] = raised
        elif raised and leaf in _FAULTS and (lane, _FAULTS[leaf]) not in noted:
            capture.fault(lane, _FAULTS[leaf])
        elif raised and leaf == "rx-los" and (lane, "loss of signal") not in noted:
            capture.no_signal(lane)


def _note_unread(capture: Capture, leaves: Leaves, read: set[Quantity]) -> None:
    """Doubt each quantity that is given, but never as the instant value of a lane."""
    for _, _, holder, parent, leaf, value in leaves:
        name = parent if leaf in ("instant", *_STATISTICS) else leaf
        if holder and (quantity := _QUANTITIES.get(name)) and quantity not in read:
            capture.doubt(0, f"{parent}/{leaf}", value)
            read.add(quantity)
