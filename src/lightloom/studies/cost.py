"""What a cluster costs. Every part is paid for, whether it is spare, idle or at work."""

from lightloom.cluster.spec import FabricName
from lightloom.scenario import Scenario
from lightloom.twin.results import Hardware
from lightloom.units import HOUR_S


def price(scenario: Scenario, fabric: FabricName, racks: int | None = None) -> Hardware:
    """Count and price a cluster, less any interposers. `racks` resizes each pod and switch."""
    if racks is not None:
        scenario = scenario.changed({"cluster.racks": racks, "cluster.switch_ports": None})
    costs, bill = scenario.costs, scenario.build(fabric).bill()
    usd = bill.chips * costs.chip_usd + bill.packet_network_chips * costs.packet_network_usd
    usd += bill.fibers * costs.fiber_usd + bill.switch_ports * costs.switch_port_usd
    watts = bill.chips * costs.chip_w + bill.packet_network_chips * costs.packet_network_w
    watts += bill.switch_ports * costs.switch_port_w
    return Hardware(
        scenario.cluster.racks, bill.servers, bill.fibers, bill.switch_ports, usd, watts
    )


def usd_per_hour(scenario: Scenario, fabric: FabricName, interposer_usd: float) -> float:
    """The hardware, spread over its life, and the energy that it draws."""
    costs, hardware = scenario.costs, price(scenario, fabric)
    interposers = scenario.build(fabric).bill().interposers
    usd = hardware.usd + interposers * interposer_usd
    watts = hardware.watts + interposers * costs.interposer_w
    return usd / (costs.life / HOUR_S) + watts / 1_000 * costs.usd_per_kwh
