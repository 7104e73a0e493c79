"""The whole cluster's committed state, as a document and as metrics."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric

from lightloom import wire
from lightloom.control.outages import touches
from lightloom.machine.parts import Part, footprint
from lightloom.machine.placement import Hold, joined, without
from lightloom.machine.rack import Rack
from lightloom.machine.state import ClusterState
from lightloom.server.state import State
from lightloom.server.views import Views
from lightloom.server.watch.stored import guard_balance


def cluster(views: Views) -> wire.ClusterView:
    writer, geometry = views.writer, views.names.geometry
    state = writer.state
    held = _held(state)
    used = _used(geometry.rack, held)
    owners: list[str | None] = [None] * geometry.chips
    slices: list[list[wire.SliceSummary]] = [[] for _ in range(geometry.racks)]
    for key, each in sorted(state.slices.items()):
        summary = views.summary(each)
        for rack, _, _ in each.holds:
            slices[rack].append(summary)
        for chip in each.record.chips:
            owners[chip] = key
    faults: list[list[wire.FaultView]] = [[] for _ in range(geometry.racks)]
    for name, fault in sorted(state.faults.items()):
        faults[footprint(geometry, fault.part)[0]].append(views.fault(name, fault))
    servers = _servers(views, owners, held)
    racks = []
    wired = views.names.wired
    for rack in range(geometry.racks * wired):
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
                fibers=wire.Usage(used=fibers, total=len(_fibers(geometry.rack))),
            )
        )
    return wire.ClusterView(
        fabric=geometry.spec.fabric,
        revision=state.revision,
        dry_run=writer.parts.dry_run,
        chips=wire.Usage(used=_count(held), total=geometry.chips * wired),
        **{kind: chips * wired for kind, chips in _tally(views, held).items()},
        racks=racks,
        devices=len(writer.parts.devices),
        simulated_devices=writer.parts.simulated_devices,
        device_trouble=[
            wire.DeviceTrouble(device=device, problem=problem)
            for device, problem in sorted(writer.reconciler.troubled.items())
        ],
    )


def gauges(views: Views) -> Iterator[Metric]:
    writer, geometry = views.writer, views.names.geometry
    state, held = writer.state, _held(writer.state)
    faults, up = len(state.faults) + len(state.host_faults), not (writer.outage or writer.refusing)
    yield GaugeMetricFamily("lightloom_faults", "Open faults.", faults)
    yield GaugeMetricFamily("lightloom_store_up", "Whether the store answers.", float(up))
    if not views.names.wired:
        return
    tally, counts = _tally(views, held), Counter(map(views.state, state.slices.values()))
    slices = GaugeMetricFamily("lightloom_slices", "Slices in each state.", labels=["state"])
    for each in get_args(wire.SliceState):
        slices.add_metric([each], counts[each])
    yield slices
    fibers_used = sum(fibers for _, fibers in _used(geometry.rack, held).values())
    for name, meaning, value in (
        ("chips", "Chips, spares included.", geometry.chips),
        ("chips_used", "Chips that slices hold.", _count(held)),
        ("chips_free", "Chips that a new slice could have.", tally["free_chips"]),
        ("chips_down", "Chips under an open fault.", tally["down_chips"]),
        ("fibers", "Fibers.", geometry.fibers),
        ("fibers_used", "Fibers that slices hold.", fibers_used),
        ("drains", "Drained servers.", len(state.drains)),
        ("devices_in_trouble", "Devices not known to be right.", len(writer.reconciler.troubled)),
        ("guard_balance", "Triage's balance, in faults.", guard_balance(state.predictors)),
    ):
        yield GaugeMetricFamily(f"lightloom_{name}", meaning, float(value))


def _held(state: State) -> tuple[Hold, ...]:
    return joined(*(each.holds + each.record.retiring for each in state.slices.values()))


def _count(holds: tuple[Hold, ...]) -> int:
    return sum(chips.bit_count() for _, chips, _ in holds)


@lru_cache(maxsize=32)
def _fibers(rack: Rack) -> list[int]:
    """The strands of each fiber of a rack, as a mask."""
    bundles = rack.bundles.values()
    return [sum(1 << strand for strand in fiber) for bundle in bundles for fiber in bundle]


def _used(layout: Rack, held: tuple[Hold, ...]) -> dict[int, tuple[int, int]]:
    """For each rack in use, how many chips and fibers are held."""
    return {
        rack: (chips.bit_count(), sum(bool(strands & fiber) for fiber in _fibers(layout)))
        for rack, chips, strands in held
    }


def _tally(views: Views, held: tuple[Hold, ...]) -> dict[str, int]:
    """Every chip once, under the first of these that is true of it."""
    state, geometry = views.writer.state, views.names.geometry
    racks, layout = range(geometry.racks), geometry.rack
    down = joined(footprint(geometry, fault.part) for fault in state.faults.values())
    drained = joined(footprint(geometry, Part("server", at)) for at in state.drains)
    # Which spare servers are called up for new slices is the placer's rule.
    offered = ClusterState(geometry)
    offered.take(held)
    for hold in joined(down, drained):
        offered.block(*hold)
    kinds = {
        "down_chips": down,
        "working_chips": held,
        "drained_chips": drained,
        "free_chips": tuple((rack, offered.free[rack], 0) for rack in racks),
        "spare_chips": tuple((rack, layout.all_chips, 0) for rack in racks),
    }
    tally, counted = {}, joined()
    for kind, holds in kinds.items():
        tally[kind], counted = _count(without(holds, counted)), joined(counted, holds)
    return tally


def _servers(
    views: Views, owners: list[str | None], held: tuple[Hold, ...]
) -> list[wire.ServerView]:
    state, names, geometry = views.writer.state, views.names, views.names.geometry
    size, down = geometry.server_chips, [fault.part for fault in state.faults.values()]
    in_rack = {hold[0]: [hold] for hold in held}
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
                "drained_by": state.drains.get(number, ()),
                "spare": number % geometry.rack_slots >= geometry.rack_servers,
                "empty": not touches(
                    in_rack.get(number // geometry.rack_slots, ()),
                    footprint(geometry, Part("server", number)),
                ),
                "chips": owners[number * size : (number + 1) * size],
            }
        )
        for number, name in enumerate(names.servers)
    ]
