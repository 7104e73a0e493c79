"""The committed state, as the API's documents and as metrics."""

from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric

from lightloom import wire
from lightloom.cluster.parts import Part, footprint
from lightloom.cluster.placement import Hold, Listed, joined
from lightloom.cluster.rack import cells
from lightloom.cluster.shapes import Dims
from lightloom.server.risks import guard_balance
from lightloom.server.state import HeldSlice, OpenFault, touches
from lightloom.server.writer import Writer


class Views:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._names = writer.parts.names
        self._geometry = geometry = self._names.geometry
        self._fibers = [
            sum(1 << strand for strand in fiber)
            for bundle in geometry.rack.bundles.values()
            for fiber in bundle
        ]

    def state(self, held: HeldSlice) -> wire.SliceState:
        """A ready slice whose connections a device has lost is shown as `repairing`."""
        state = held.record.state
        unlit = state == "ready" and self._writer.reconciler.unlit(held.record.name)
        return "repairing" if unlit else state

    def summary(self, held: HeldSlice) -> wire.SliceSummary:
        return wire.SliceSummary(
            name=held.name,
            tenant=held.record.tenant,
            shape=held.shape,
            state=self.state(held),
            generation=held.record.generation,
        )

    def slice(self, held: HeldSlice) -> dict[str, object]:
        """A `wire.Slice` as plain data, since a large one has tens of thousands of circuits."""
        record, names, size = held.record, self._names, self._geometry.server_chips
        placement = Listed(self._geometry, record.dims, record.chips, record.routes, None)
        return {
            **self.summary(held).model_dump(),
            "reason": self._reason(held),
            "chips": [
                {"id": names.chips[chip], "host": names.hosts[chip // size], "at": at}
                for chip, at in zip(
                    record.chips, _coordinates(record.dims, held.sides), strict=True
                )
            ],
            "circuits": [
                {
                    "ends": [names.chips[chip] for chip in circuit.ends],
                    "via": [names.servers[server] for server in circuit.via],
                }
                for circuit in placement.circuits()
            ],
        }

    def fault(self, name: str, fault: OpenFault) -> wire.Fault:
        part = self._names.part_name(fault.part)
        return wire.Fault(id=name, part=part, kind=fault.part.kind, since=fault.since_s)

    def is_empty(self, server: int) -> bool:
        """Whether no slice has a chip on the server or a circuit through it."""
        return not touches(self._held(), footprint(self._geometry, Part("server", server)))

    def cluster(self) -> wire.Cluster:
        writer, geometry = self._writer, self._geometry
        state, used = writer.state, self._used()
        owners: list[str | None] = [None] * geometry.chips
        slices: list[list[wire.SliceSummary]] = [[] for _ in range(geometry.racks)]
        for key, held in sorted(state.slices.items()):
            summary = self.summary(held)
            for rack, _, _ in held.holds:
                slices[rack].append(summary)
            for chip in held.record.chips:
                owners[chip] = key
        faults: list[list[wire.Fault]] = [[] for _ in range(geometry.racks)]
        for name, fault in sorted(state.faults.items()):
            faults[footprint(geometry, fault.part)[0]].append(self.fault(name, fault))
        servers = self._servers(owners)
        racks = []
        for rack in range(geometry.racks):
            numbers = range(rack * geometry.rack_slots, (rack + 1) * geometry.rack_slots)
            chips, fibers = used.get(rack, (0, 0))
            racks.append(
                wire.RackView(
                    name=f"r{rack}",
                    pod=rack // geometry.spec.racks,
                    servers=servers[numbers.start : numbers.stop],
                    slices=slices[rack],
                    faults=faults[rack],
                    drains=[servers[number].name for number in numbers if number in state.drains],
                    chips=wire.Usage(used=chips, total=geometry.chip_stride),
                    fibers=wire.Usage(used=fibers, total=len(self._fibers)),
                )
            )
        return wire.Cluster(
            fabric=geometry.spec.fabric,
            revision=state.revision,
            dry_run=writer.parts.dry_run,
            chips=wire.Usage(used=sum(chips for chips, _ in used.values()), total=geometry.chips),
            free_chips=self._free_chips(),
            racks=racks,
            devices=len(writer.parts.devices),
            simulated_devices=writer.parts.simulated_devices,
            device_trouble=[
                wire.DeviceTrouble(device=device, problem=problem)
                for device, problem in sorted(writer.reconciler.troubled.items())
            ],
        )

    def gauges(self) -> Iterator[Metric]:
        writer, used = self._writer, self._used().values()
        counts = Counter(map(self.state, writer.state.slices.values()))
        slices = GaugeMetricFamily("lightloom_slices", "Slices in each state.", labels=["state"])
        for state in get_args(wire.SliceState):
            slices.add_metric([state], counts[state])
        yield slices
        for name, meaning, value in (
            ("chips", "Chips, spares included.", self._geometry.chips),
            ("chips_used", "Chips that slices hold.", sum(chips for chips, _ in used)),
            ("chips_free", "Chips that a new slice could have.", self._free_chips()),
            ("fibers", "Fibers.", self._geometry.fibers),
            ("fibers_used", "Fibers that slices hold.", sum(fibers for _, fibers in used)),
            ("faults", "Open faults.", len(writer.state.faults)),
            ("drains", "Drained servers.", len(writer.state.drains)),
            (
                "devices_in_trouble",
                "Devices not known to be right.",
                len(writer.reconciler.troubled),
            ),
            ("store_up", "Whether the store answers.", not (writer.outage or writer.refusing)),
            (
                "guard_balance",
                "Triage's balance, in faults.",
                guard_balance(writer.state.predictors),
            ),
        ):
            yield GaugeMetricFamily(f"lightloom_{name}", meaning, float(value))

    def _reason(self, held: HeldSlice) -> str | None:
        key, reconciler = held.record.name, self._writer.reconciler
        if held.record.state == "ready":
            return reconciler.unlit(key)
        return held.reason if held.record.state == "broken" else reconciler.awaited(key)

    def _held(self) -> list[Hold]:
        slices = self._writer.state.slices.values()
        return [hold for held in slices for hold in (*held.holds, *held.record.retiring)]

    def _used(self) -> dict[int, tuple[int, int]]:
        """For each rack in use, how many chips and fibers are held."""
        return {
            rack: (chips.bit_count(), sum(bool(strands & fiber) for fiber in self._fibers))
            for rack, chips, strands in joined(self._held())
        }

    def _free_chips(self) -> int:
        state, geometry = self._writer.state, self._geometry
        parts = [fault.part for fault in state.faults.values()]
        parts += [Part("server", server) for server in state.drains]
        taken = joined(self._held(), [footprint(geometry, part) for part in parts])
        ordinary = geometry.rack.ordinary_chips
        lost = sum((chips & ordinary).bit_count() for _, chips, _ in taken)
        return geometry.racks * geometry.rack.chips - lost

    def _servers(self, owners: list[str | None]) -> list[wire.ServerView]:
        state, names, geometry = self._writer.state, self._names, self._geometry
        size, down = geometry.server_chips, [fault.part for fault in state.faults.values()]
        # The later overrides the earlier.
        states = {part.index // size: "degraded" for part in down if part.kind == "chip"}
        states |= dict.fromkeys(state.drains, "drained")
        states |= {part.index: "down" for part in down if part.kind == "server"}
        return [
            wire.ServerView.model_validate(
                {
                    "name": name,
                    "host": names.hosts[number],
                    "state": states.get(number, "up"),
                    "spare": number % geometry.rack_slots >= geometry.rack_servers,
                    "chips": owners[number * size : (number + 1) * size],
                }
            )
            for number, name in enumerate(names.servers)
        ]


def _coordinates(dims: Dims, sides: Dims) -> list[Dims]:
    """Each position of a placement, on the tenant's own axes. `switched` has no axes to turn."""
    for x, y, z in permutations(range(3)):
        if (dims[x], dims[y], dims[z]) == sides:
            return [(at[x], at[y], at[z]) for at in cells(dims)]
    return cells(sides)
