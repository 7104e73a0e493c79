"""Bounds on input, set well above real use, so that a mistake gets a refusal and not a hang."""

from dataclasses import dataclass

from lightloom.errors import InputError


@dataclass(frozen=True, slots=True)
class Limit:
    """The most of one thing that Lightloom takes."""

    what: str
    most: int

    def check(self, count: float, where: object) -> None:
        """Refuse `count` if it is past the limit. `where` is the file or option at fault."""
        if count > self.most:
            raise InputError(f"{where}: past the limit of {self.most:,} {self.what}; use fewer")


FILE_BYTES = Limit("bytes in a file, once unpacked", 2**30)
DOCUMENT_BYTES = Limit("bytes in a JSON document, a capture or a cell library", 2**27)
ROWS = Limit("rows in a table", 10_000_000)
COLUMNS = Limit("columns in a table", 20_000)
NESTING = Limit("levels of nesting", 64)
RACKS = Limit("racks in a pod", 1_024)
CLUSTER_RACKS = Limit("racks in a cluster", 16_384)
ALLOWED_CHIPS = Limit("chips within a budget or a limit of power", 1_000_000)
RACK_CHIPS = Limit("chips in a rack", 256)
POPULATION = Limit("servers watched", 1_000_000)
SEEDS = Limit("seeds", 1_000)
SPARE_SERVERS = Limit("spare servers in a rack", 16)
BUNDLE_FIBERS = Limit("fibers between two servers", 64)
POOL_UNITS = Limit("lasers in a pool, spares included", 2_000_000)
PORTS = Limit("ports on a switch", 1_024)
SWITCHES = Limit("parallel switches", 256)
REQUEST_BYTES = Limit("bytes in a request", 2**23)
SWEEP_POINTS = Limit("points in a sweep", 100_000)
SERVERS = Limit("servers and spares to size", 100_000)
