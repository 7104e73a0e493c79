"""Which devices a cluster has, and the cross-connects that make up a slice's circuits.

Server `r3.s5` has an interposer of that name. Its ports are `c0.p0` for a chip's port, `s7.f2` for
a fiber to server 7, and `w12.p0` for a lead to switch 12. That switch is `pod0.w12`, and its ports
for rack 3 are `r3.p0` and `r3.p1`, then `r3.p2` and up for spare leads.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

from lightloom.drivers.configured import Socket
from lightloom.drivers.device import CrossConnect
from lightloom.drivers.wrappers import owned
from lightloom.errors import InputError
from lightloom.machine.parts import Part
from lightloom.machine.placement import Hold, Link, Route
from lightloom.machine.rack import bits
from lightloom.machine.spec import PORTS_PER_CHIP
from lightloom.scenario.live import ScheduledPorts
from lightloom.server.names import Names

Wires = Mapping[str, Sequence[CrossConnect]]
"""One slice's cross-connects, by device."""
Ports = dict[str, set[str]]
"""Some ports, by device."""

_OF_THE_FABRIC = re.compile(r"(pod\d+|r\d+|lasers)\.|standby$", re.IGNORECASE)


def part_at(names: Names, device: str, port: str) -> Part:
    """The chip, fiber or switch port that a device's port leads to."""
    (place, own), (toward, number) = device.split("."), port.split(".")
    if place.startswith("pod"):
        return names.part(f"{toward}.{own}.{number}")
    if toward.startswith("s"):
        near, far = sorted((own, toward), key=lambda server: int(server[1:]))
        return names.part(f"{place}.{near}-{far}.{number}")
    return names.part(f"{device}.{toward}" if toward.startswith("c") else f"{place}.{port}")


def set_aside(sockets: Iterable[Socket], schedules: Iterable[ScheduledPorts]) -> list[Socket]:
    """Add the ports for schedules, and the switches that have no others."""
    found = {socket.name: socket for socket in sockets}
    for entry in schedules:
        name, ports = entry.switch, entry.inputs + entry.outputs
        socket = found.get(name, Socket(name, (), {}))
        if socket.set_aside:
            raise InputError(f"devices.schedules lists {name} twice: give it one entry")
        if _OF_THE_FABRIC.match(name) and "switch" not in socket.fields:
            raise InputError(
                f"devices.schedules: {name} is not one of this fabric's switches; name one, such "
                "as pod0.w0, or give a switch of its own a name unlike theirs, such as experts"
            )
        if taken := [port for port in ports if _OF_THE_FABRIC.match(port)]:
            raise InputError(
                f"devices.schedules: {taken[0]} is how the fabric names a rack's port; set aside "
                "only ports that it does not use, by the switch's own names"
            )
        joins = [*socket.joins, (entry.inputs, entry.outputs)]
        found[name] = replace(socket, set_aside=ports, joins=joins)
    return list(found.values())


class Cabling:
    """Only `photonic` has interposers; it and `ocs` have switches."""

    def __init__(self, names: Names, owner: str) -> None:
        self.owner = owner
        self._names = names
        self._geometry = geometry = names.geometry
        self._interposers = geometry.equipment.interposers
        self._join = cache(partial(owned, owner))
        self._chip_ports = [
            [f"c{chip}.p{port}" for port in range(PORTS_PER_CHIP)]
            for chip in range(geometry.server_chips)
        ]
        # For each strand of a rack, its port at each server that it touches.
        self._strand_ports: list[dict[int, str]] = []
        for strand, name in zip(geometry.rack.strands, names.rack_strands, strict=True):
            near, far, fiber = strand.server, strand.far_server, name.partition(".")[2]
            self._strand_ports.append(
                {near: name} if far is None else {near: f"s{far}.{fiber}", far: f"s{near}.{fiber}"}
            )

    def sockets(self) -> list[Socket]:
        geometry, names, layout = self._geometry, self._names, self._geometry.rack
        found = []
        for pod in range(geometry.spec.pods if geometry.has_switches else 0):
            each = range(layout.ports_per_switch)
            ports = [f"r{rack}.p{port}" for rack in geometry.pod_racks(pod) for port in each]
            faces = ports[:: len(each)], ports[1 :: len(each)]
            found += [
                Socket(f"pod{pod}.w{switch}", ports, {"pod": pod, "switch": switch}, joins=[faces])
                for switch in range(len(layout.switches))
            ]
        sides_of = [
            [*self._chip_ports, [ends[server] for ends in self._strand_ports if server in ends]]
            for server in range(layout.slots)
        ]
        ports_of = [[port for side in sides for port in side] for sides in sides_of]
        joins_of = [list(combinations(sides, 2)) for sides in sides_of]
        for number, name in enumerate(names.servers if self._interposers else ()):
            rack, server = divmod(number, layout.slots)
            fields = {"rack": rack, "server": server, "host": names.hosts[number]}
            found.append(Socket(name, ports_of[server], fields, joins=joins_of[server]))
        return found

    def wires(self, chips: Sequence[int], routes: Mapping[Link, Route]) -> Wires:
        """Follow each circuit from chip to chip, joining its two ports on every device."""
        geometry, join, servers = self._geometry, self._join, self._names.servers
        if not geometry.has_switches:
            return {}
        size, slots, stride = geometry.server_chips, geometry.rack_slots, geometry.strand_stride
        glass = geometry.rack.strands
        on_switches: defaultdict[str, list[CrossConnect]] = defaultdict(list)
        on_servers: defaultdict[str, list[CrossConnect]] = defaultdict(list)
        for link, route in routes.items():
            server, chip = divmod(chips[link.a], size)
            port = self._chip_ports[chip][link.a_port]
            strands = iter(route)
            for strand in strands:
                rack, number = divmod(strand, stride)
                here = server % slots
                on_servers[servers[server]].append(join(port, self._strand_ports[number][here]))
                far = glass[number].far_server
                if far is None:
                    lead = next(strands)
                    switch, near_port = self._switch_port(strand)
                    on_switches[switch].append(join(near_port, self._switch_port(lead)[1]))
                    rack, number = divmod(lead, stride)
                here = glass[number].server if far in (None, here) else far
                server, port = rack * slots + here, self._strand_ports[number][here]
            last = self._chip_ports[chips[link.b] % size][link.b_port]
            on_servers[servers[server]].append(join(port, last))
        return {**on_servers, **on_switches} if self._interposers else dict(on_switches)

    def ports(self, holds: Iterable[Hold]) -> Ports:
        """Every port at which this hardware meets a device."""
        geometry, servers = self._geometry, self._names.servers
        found: defaultdict[str, set[str]] = defaultdict(set)
        for rack, chips, strands in holds if geometry.has_switches else ():
            first = rack * geometry.rack_slots
            for chip in bits(chips if self._interposers else 0):
                server, inside = divmod(chip, geometry.server_chips)
                found[servers[first + server]].update(self._chip_ports[inside])
            for strand in bits(strands):
                for server, port in self._strand_ports[strand].items() if self._interposers else ():
                    found[servers[first + server]].add(port)
                if geometry.rack.strands[strand].switch is not None:
                    switch, port = self._switch_port(rack * geometry.strand_stride + strand)
                    found[switch].add(port)
        return dict(found)

    def dark_ports(self, down: Iterable[Part]) -> Ports:
        """The ports of down servers' interposers, and the switch ports that are down."""
        geometry, layout = self._geometry, self._geometry.rack
        found: Ports = {}
        for part in down:
            if part.kind == "server" and self._interposers and not part.passes_light:
                rack, server = divmod(part.index, layout.slots)
                name = self._names.servers[part.index]
                hold = (rack, layout.chips_of(server), layout.strands_at[server])
                found[name] = self.ports([hold])[name]
            elif part.kind == "switch port" and geometry.has_switches:
                switch, port = self._switch_port(part.index)
                found.setdefault(switch, set()).add(port)
        return found

    def _switch_port(self, strand: int) -> tuple[str, str]:
        place = self._geometry.switch_port(strand)
        assert place is not None
        pod, switch, port = place
        rack = strand // self._geometry.strand_stride
        return f"pod{pod}.w{switch}", f"r{rack}.p{port % self._geometry.rack.ports_per_switch}"
