"""A whole scenario, and changing it one setting at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal, Self

from pydantic import ValidationError

from lightloom import checks
from lightloom.errors import InputError
from lightloom.fabrics import Fabric, build_fabric
from lightloom.machine.spec import ClusterSpec, FabricName
from lightloom.scenario.designs import CompareSections
from lightloom.scenario.live import LiveSections
from lightloom.scenario.queue import QueueSections
from lightloom.scenario.replay import ReplaySections
from lightloom.scenario.section import Section
from lightloom.scenario.training import TrainingSections
from lightloom.scenario.watch import WatchSections

# These are long, or hold token hashes and logins, so an error names only the entry.
_PRIVATE = ("server.tenants", "devices.real", "compare.designs")


@dataclass(frozen=True, slots=True)
class Setting:
    """One setting as it stands, for reports. Durations are in seconds."""

    key: str
    value: object
    meaning: str
    source: str


class Scenario(
    LiveSections, WatchSections, CompareSections, TrainingSections, QueueSections, ReplaySections
):
    """Everything that decides an answer."""

    version: Literal[1] = 1

    def spec(self, fabric: FabricName | None = None) -> ClusterSpec:
        """The live cluster, or with a `fabric`, that of a replay.

        Only a replay splits jobs and routes round dead links. A tenant gets the torus it asks for.
        """
        packets = self.domains.spec(self.network.port_bytes_per_s)
        live = ClusterSpec(**dict(self.cluster), packets=packets)
        if fabric is None:
            return live
        return replace(live, fabric=fabric, span_pods=self.jobs.span_pods, detours=True)

    def build(self, fabric: FabricName | None = None) -> Fabric:
        """The same as hardware. A cluster that cannot be built raises `InputError`."""
        return build_fabric(self.spec(fabric))

    def sections(self) -> Iterator[tuple[str, Section]]:
        return ((name, value) for name, value in self if isinstance(value, Section))

    def settings(self) -> list[Setting]:
        """Every setting, in the order of the file."""
        return [
            Setting(
                f"{name}.{key}",
                getattr(section, key),
                field.description or "",
                str(extra["source"]) if isinstance(extra := field.json_schema_extra, dict) else "",
            )
            for name, section in self.sections()
            for key, field in type(section).model_fields.items()
        ]

    def is_set(self, key: str) -> bool:
        """Whether a setting was given, even at its default."""
        section, _, name = key.partition(".")
        return name in getattr(self, section).model_fields_set

    def changed(self, changes: Mapping[str, object], where: object = "") -> Self:
        """A copy with each `section.key` set. `where` names the file that asked, for errors."""
        place = f"{where}: " if where else ""
        known = [entry.key for entry in self.settings()]
        values = {
            name: {key: getattr(section, key) for key in section.model_fields_set}
            for name, section in self.sections()
        }
        for key, value in changes.items():
            if key not in known:
                raise InputError(f"{place}{key!r} is not a setting: {_suggestion(key, known)}")
            section, _, name = key.partition(".")
            values[section][name] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"][:2]))
            remedy = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            if key in changes and key not in _PRIVATE:
                checks.refuse(f"{place}{key}", changes[key], remedy)
            raise InputError(f"{place}{key} is refused: {remedy}") from None


def _suggestion(key: str, known: list[str]) -> str:
    name = key.lower().rpartition(".")[2]
    close = [other for other in known if other.endswith(f".{name}")]
    close = get_close_matches(key.lower(), close or known, n=1, cutoff=0 if close else 0.6)
    return f"did you mean {close[0]}?" if close else "`lightloom init` writes them all"
