"""Names for the Controller's numbers. The API and the store speak only in names."""

from lightloom.errors import InputError
from lightloom.formats.hosts import without_absent_spares
from lightloom.formats.inventory import Inventory
from lightloom.machine.geometry import Geometry
from lightloom.machine.parts import Part, PartKind, parse_part, part_name
from lightloom.records import Lane

NOTHING_TO_WIRE = "`watch run` has no slices, parts or drains: they need `lightloom serve`"


class Names:
    """Each list gives the name for a number. A strand is a plain fiber or a switch port.

    A cluster that is not `wired` has only hosts, which the watch learns of. Its geometry is idle.
    """

    def __init__(self, geometry: Geometry, inventory: Inventory, wired: bool = True) -> None:
        self.geometry, self.wired = geometry, wired
        self.inventory = inventory = without_absent_spares(inventory, geometry)
        layout = geometry.rack
        self.servers = [
            f"r{rack}.s{server}" for rack in range(geometry.racks) for server in range(layout.slots)
        ]
        self.chips = [
            f"{server}.c{chip}" for server in self.servers for chip in range(layout.server_chips)
        ]
        self.hosts = [server.replace(".", "-") for server in self.servers]
        for server in inventory.servers:
            try:
                number = parse_part(geometry, server, "server").index
            except InputError as error:
                raise InputError(f"server.inventory: {error}") from None
            self.hosts[number] = inventory.hosts.get(server, self.hosts[number])
        self._numbers = {
            name.casefold(): number
            for spellings in (self.hosts, self.servers)
            for number, name in enumerate(spellings)
        }
        self.rack_strands = [
            part_name(geometry, Part("fiber", number)).removeprefix("r0.")
            if strand.switch is None
            else f"w{strand.switch}.p{layout.switch_leads[strand.switch].index(number)}"
            for number, strand in enumerate(layout.strands)
        ]
        self._strand_numbers = {name: number for number, name in enumerate(self.rack_strands)}

    def strand(self, number: int) -> str:
        rack, inside = divmod(number, self.geometry.strand_stride)
        return f"r{rack}.{self.rack_strands[inside]}"

    def strand_number(self, name: str) -> int:
        rack, _, inside = name.partition(".")
        return int(rack[1:]) * self.geometry.strand_stride + self._strand_numbers[inside]

    def part(self, name: str, kind: PartKind | None = None) -> Part:
        """The part with this name, or the server with this host name."""
        if not self.wired:
            raise InputError(NOTHING_TO_WIRE)
        number = self._numbers.get(name.strip().casefold())
        if number is not None and kind in (None, "server"):
            return Part("server", number)
        return parse_part(self.geometry, name, kind)

    def host(self, name: str) -> str:
        """The host name of one of the watch's hosts."""
        return self.hosts[self.part(name).index] if self.wired else name

    def part_name(self, part: Part) -> str:
        return part_name(self.geometry, part)

    def servers_of(self, lane: Lane) -> list[str]:
        """The servers that a reading bears on: by the inventory, or else by its host."""
        if found := self.inventory.servers_of(lane):
            return [self.servers[self.part(server).index] for server in found]
        number = self._numbers.get((lane.host or "").casefold())
        return [] if number is None else [self.servers[number]]
