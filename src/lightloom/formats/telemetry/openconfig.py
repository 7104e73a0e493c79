"""OpenConfig's transceivers and interfaces: a JSON tree, or gnmic's updates and events."""

import re
from collections import defaultdict
from itertools import groupby
from operator import itemgetter

from lightloom.formats.cells import refuse, shown
from lightloom.formats.telemetry.gnmi_paths import Leaf, message_leaves
from lightloom.formats.telemetry.sensors import (
    OF_LINK,
    WHOLE_MODULE,
    Capture,
    Quantity,
    Severity,
    is_raised,
    lane_number,
    number,
    serial_number,
)

# Of those that give one quantity, the first is preferred.
_COUNTERS: dict[str, Quantity] = {
    "link-transitions": "link_downs",
    "interface-transitions": "link_downs",
    "carrier-transitions": "link_downs",
    "fec-uncorrectable-blocks": "uncorrected_errors",
    "fec-uncorrectable-words": "uncorrected_errors",
}
_QUANTITIES: dict[str, Quantity] = _COUNTERS | {
    "pre-fec-ber": "pre_fec_ber",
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
_STATES = (*_FAULTS, "tx-laser", "enabled", "rx-los", "up")
_SHUT = ("DOWN", "FALSE")
_STATISTICS = ("avg", "min", "max", "latest-value")
# gNMI counts time in nanoseconds.
_NANOSECONDS = 1e9
# Subscriptions are sampled apart, so the messages of one round have times up to this far apart.
_ROUND_S = 60


Leaves = list[Leaf]
Messages = list[tuple[float | None, Leaves]]
States = dict[tuple[int, str, str], bool]
"""By lane, leaf, and the interface whose leaf it is."""
Named = defaultdict[tuple[str | None, str], Messages]
"""The messages about each component or interface, by host and name."""


def parse_openconfig(messages: list[object], where: str) -> list[Capture]:
    """Read every component that has optical readings, and every interface that has counters."""
    components: Named = defaultdict(list)
    interfaces: Named = defaultdict(list)
    for message in messages:
        if not isinstance(message, dict):
            continue
        tags = message.get("tags")
        source = (tags if isinstance(tags, dict) else message).get("source")
        host = re.sub(r":\d+$", "", source) if isinstance(source, str) else None
        from_gnmic = host or "values" in message or "updates" in message
        stamp = number(message.get("timestamp"), f"{where}, timestamp") if from_gnmic else None
        if stamp is not None and not 1e17 < stamp < 1e20:
            refuse(f"{where}, timestamp", stamp, "is not nanoseconds since 1970; export it again")
        found: defaultdict[tuple[bool, str], Leaves] = defaultdict(list)
        for path, value in message_leaves(message):
            if "component" in path.keys:
                found[False, path.keys["component"]].append(path.ending_in(value, _COUNTERS))
            elif path.is_of_a_port():
                found[True, path.keys["interface"]].append(path.ending_in(value, _COUNTERS))
        for (of_port, name), leaves in found.items():
            named = interfaces if of_port else components
            named[host, name].append((stamp and stamp / _NANOSECONDS, leaves))
    _join_optical_channels(components)
    links = _join_interfaces(components, interfaces)
    return [
        capture
        for (host, name), messages in (*components.items(), *links.items())
        for capture in _captures(host, name, messages, f"{where}, {shown(name)}")
    ]


def _named(messages: Messages, name: str) -> dict[str, str | None]:
    """The values of the leaves with this name, each with its channel."""
    return {
        str(value): leaf[0]
        for _, leaves in messages
        for leaf in leaves
        if leaf[4] == name
        for value in (leaf[5] if isinstance(leaf[5], list) else [leaf[5]])
    }


def _is_module(messages: Messages) -> bool:
    return any(leaf[0] or leaf[2] for _, leaves in messages for leaf in leaves)


def _join_interfaces(components: Named, interfaces: Named) -> Named:
    """Give each module the state of its interfaces, and the counters if it has only one.

    Return the counters that are left, as those of links in their own right.
    """
    modules = {key: key[1] for key, messages in components.items() if _is_module(messages)}
    for host, name in list(modules):
        for parent in _named(components[host, name], "parent"):
            modules.setdefault((host, parent), name)
    served: defaultdict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for (host, name), messages in interfaces.items():
        told = (*_named(messages, "transceiver"), *_named(messages, "hardware-port"))
        ways = (modules.get((host, way)) for way in (*told, name, name.rpartition("/")[0]))
        served[host, next(filter(None, ways), None)].append(name)
    links: Named = defaultdict(list)
    for (host, module), names in served.items():
        for name in names:
            messages = interfaces[host, name]
            shared = _named(messages, "physical-channel") if len(names) > 1 else {}
            channels: list[str | None] = [*shared] or [None]
            link = components[host, module] if module and len(names) == 1 else links[host, name]
            for time, leaves in messages:
                if counters := [leaf for leaf in leaves if _QUANTITIES.get(leaf[3]) in OF_LINK]:
                    link.append((time, counters))
                states: Leaves = [
                    (channel, name, holder, "state", "up", str(value).upper() not in _SHUT)
                    for _, _, holder, _, leaf, value in leaves
                    if leaf in ("admin-status", "enabled")
                    for channel in channels
                ]
                if module and states:
                    components[host, module].append((time, states))
        if module:
            components[host, module].sort(key=lambda message: message[0] or 0)
    return links


def _join_optical_channels(components: Named) -> None:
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


def _captures(host: str | None, name: str, messages: Messages, place: str) -> list[Capture]:
    """A reading that comes again starts a new capture. Limits, states and the serial carry over."""
    if not _is_module(messages):
        return []
    every = [leaf for _, leaves in messages for leaf in leaves]
    numbers = {leaf[0]: lane_number(leaf[0], place) for leaf in every if leaf[0] is not None}
    # Some devices count channels from 0.
    lanes = {index: lane + (0 in numbers.values()) for index, lane in numbers.items()}
    sources = _sources(every, lanes)
    captures = [Capture("openconfig", host, name)]
    states: States = {}
    for time, group in groupby(messages, itemgetter(0)):
        leaves = [leaf for _, some in group for leaf in some]
        readings = [
            (*sources[leaf[0], leaf[2], leaf[3]], leaf[5])
            for leaf in leaves
            if leaf[4] == "instant" and (leaf[0], leaf[2], leaf[3]) in sources
        ]
        capture = captures[-1]
        later_s = abs((time or 0) - (capture.time or 0)) if capture.values else 0
        coming = {(lane, quantity) for lane, quantity, _ in readings}
        counted = any(quantity in OF_LINK for _, quantity in (*coming, *capture.values))
        if coming & capture.values.keys() or (coming and counted and later_s > _ROUND_S):
            capture = Capture(
                "openconfig", host, name, serial=capture.serial, limits=capture.limits
            )
            captures.append(capture)
        for lane, quantity, value in readings:
            # A flap is two transitions: down, and up again.
            capture.read(lane, quantity, value, 2 if quantity == "link_downs" else 1)
        capture.time = time if readings or capture.time is None else capture.time
        for channel, threshold, holder, parent, leaf, value in leaves:
            stem, _, end = leaf.rpartition("-")
            severity = _SEVERITIES.get(threshold.rpartition(":")[2])
            if leaf == "serial-no":
                capture.serial = serial_number(value) or capture.serial
            elif parent == "state" and leaf in _STATES and (holder or leaf != "enabled"):
                states[lanes.get(channel or "", 0), leaf, threshold] = is_raised(value)
            elif severity and stem in _QUANTITIES and end in ("upper", "lower"):
                side = "high" if end == "upper" else "low"
                capture.read_limit(_QUANTITIES[stem], (side, severity), value)
        _note_states(capture, states, 0 if readings else later_s)
    _note_unread(captures[-1], every, {quantity for _, quantity in sources.values()})
    return captures


def _sources(
    leaves: Leaves, lanes: dict[str, int]
) -> dict[tuple[str | None, str, str], tuple[int, Quantity]]:
    """Which leaf gives each reading: a channel's own, or with one lane, the whole module's."""
    found: dict[tuple[int, Quantity], tuple[str | None, str, str]] = {}
    offered = dict.fromkeys((leaf[0], leaf[2], leaf[3]) for leaf in leaves if leaf[4] == "instant")
    for source in sorted(offered, key=_preference):
        channel, holder, container = source
        quantity = _QUANTITIES.get(container)
        if quantity and quantity in WHOLE_MODULE + OF_LINK:
            found.setdefault((0, quantity), source)
        elif quantity and (channel or (holder and len(lanes) <= 1)):
            found.setdefault(
                (lanes.get(channel or "", max(lanes.values(), default=1)), quantity), source
            )
    return {source: reading for reading, source in found.items()}


def _preference(source: tuple[str | None, str, str]) -> tuple[bool, bool, int]:
    channel, holder, container = source
    rank = [*_COUNTERS].index(container) if container in _COUNTERS else 0
    return channel is None, holder == "optical-channel", rank


def _note_states(capture: Capture, states: States, later_s: float) -> None:
    """`later_s` is how long after the readings the states came."""
    noted = {(flag.lane, flag.what) for flag in capture.flags}
    enabled: dict[int, bool] = {}
    up = {lane for (lane, leaf, _), raised in states.items() if leaf == "up" and raised}
    for (lane, leaf, _), raised in states.items():
        if leaf == "up":
            # An interface that is up may leave some of its channels unused.
            if not lane or lane not in up:
                enabled[lane] = enabled.get(lane, True) and lane in up
        elif leaf == "tx-laser" or (leaf == "enabled" and not raised):
            enabled[lane] = enabled.get(lane, True) and raised
        elif raised and leaf in _FAULTS and (lane, _FAULTS[leaf]) not in noted:
            capture.fault(lane, _FAULTS[leaf])
        elif raised and leaf == "rx-los" and (lane, "loss of signal") not in noted:
            capture.no_signal(lane)
    if up:
        enabled.setdefault(0, True)
    for lane, on in enabled.items():
        # A later change says nothing of these readings, unless it tells why they were dark.
        if not later_s or (not on and later_s <= _ROUND_S):
            capture.enabled[lane] = on
        elif not on and not capture.values.get((lane or 1, "bias")):
            capture.enabled.setdefault(lane, on)


def _note_unread(capture: Capture, leaves: Leaves, read: set[Quantity]) -> None:
    """Doubt each quantity that is given, but never as the instant value of a lane."""
    for _, _, holder, parent, leaf, value in leaves:
        name = parent if leaf in ("instant", *_STATISTICS) else leaf
        if holder and (quantity := _QUANTITIES.get(name)) and quantity not in read:
            capture.doubt(None if quantity in OF_LINK else 0, f"{parent}/{leaf}", value)
            read.add(quantity)
