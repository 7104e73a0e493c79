"""One inventory for every fabric, although only some fabrics have spare servers."""

from dataclasses import replace

from lightloom.formats.inventory import Inventory
from lightloom.machine.geometry import Geometry


def without_absent_spares(inventory: Inventory, geometry: Geometry) -> Inventory:
    """Leave out the spare servers that the settings give a rack, if this fabric has none."""
    places = range(geometry.rack_slots, geometry.rack_servers + geometry.spec.spare_servers)
    spares = {f"r{rack}.s{place}" for rack in range(geometry.racks) for place in places}
    absent = spares.intersection(inventory.servers)
    if not absent:
        return inventory
    return replace(
        inventory,
        servers=tuple(server for server in inventory.servers if server not in absent),
        hosts={server: host for server, host in inventory.hosts.items() if server not in absent},
        owners={key: server for key, server in inventory.owners.items() if server not in absent},
        skipped=inventory.skipped | {"spare servers, which this fabric lacks": len(absent)},
    )
