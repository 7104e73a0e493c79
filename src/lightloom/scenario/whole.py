"""A whole scenario, and changing it one setting at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from operator import attrgetter
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from lightloom import checks
from lightloom.errors import InputError
from lightloom.fabrics import Fabric, build_fabric
from lightloom.machine.spec import ClusterSpec
from lightloom.scenario.designs import CompareSections
from lightloom.scenario.inference import InferenceSections
from lightloom.scenario.live import LiveSections
from lightloom.scenario.prometheus import PrometheusSections
from lightloom.scenario.queue import QueueSections
from lightloom.scenario.replay import ReplaySections
from lightloom.scenario.section import Section
from lightloom.scenario.training import TrainingSections
from lightloom.scenario.watch import WatchSections

VERSION: Literal[2] = 2
"""Of the scenario file."""

# These are long, or hold token hashes and logins, so an error names only the entry.
_PRIVATE = ("server.tenants", "devices.real", "compare.designs", "inference.services")


@dataclass(frozen=True, slots=True)
class Setting:
    """One setting as it stands, for reports. Durations are in seconds."""

    key: str
    value: object
    meaning: str
    source: str


class Scenario(
    LiveSections,
    PrometheusSections,
    WatchSections,
    CompareSections,
    InferenceSections,
    TrainingSections,
    QueueSections,
    ReplaySections,
):
    """Everything that decides an answer."""

    version: Literal[1, 2] = VERSION
    """That of the file it was read from."""
    of_designs: dict[str, dict[str, object]] = Field(default={})
    """For each design's name, the settings that were given as `NAME:section.key`."""
    dropped: dict[str, int | float] = Field(default={})
    """Settings of version 1 that nothing reads now. The names of its sweeps' points held them."""

    def spec(self) -> ClusterSpec:
        """The live cluster."""
        return ClusterSpec(**dict(self.cluster), detours=True)

    def build(self) -> Fabric:
        """The same as hardware. A cluster that cannot be built raises `InputError`."""
        return build_fabric(self.spec())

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

    def value(self, key: str) -> Any:
        return attrgetter(key)(self)

    def is_set(self, key: str) -> bool:
        """Whether a setting was given, even at its default."""
        section, _, name = key.partition(".")
        return name in getattr(self, section).model_fields_set and self.value(key) is not None

    def keeping(self, keeps: Callable[[str], bool]) -> Self:
        """A copy in which the other settings were never given."""
        sections = {}
        for name, section in self.sections():
            given = section.model_fields_set
            if (kept := {key for key in given if keeps(f"{name}.{key}")}) != given:
                sections[name] = type(section)(**{key: getattr(section, key) for key in kept})
        return self.model_copy(update=sections)

    def changed(self, changes: Mapping[str, object], where: object = "") -> Self:
        """A copy with each `section.key` or `DESIGN:section.key` set. `where` is for errors."""
        place = f"{where}: " if where else ""
        values: dict[str, Any] = dict(self) | {"of_designs": dict(self.of_designs)}
        for given, value in changes.items():
            designs, key = split_setting(given)
            if key not in _keys():
                raise InputError(f"{place}{key!r} is not a setting: {_suggestion(key, _keys())}")
            for design in designs:
                values["of_designs"][design] = values["of_designs"].get(design, {}) | {key: value}
            if designs:
                continue
            name, _, key = key.partition(".")
            if isinstance(section := values[name], Section):
                values[name] = {each: getattr(section, each) for each in section.model_fields_set}
            values[name][key] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"][:2]))
            remedy = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            if key in changes and key not in _PRIVATE:
                checks.refuse(f"{place}{key}", changes[key], remedy)
            raise InputError(f"{place}{key} is refused: {remedy}") from None


def split_setting(given: str) -> tuple[list[str], str]:
    """The designs that `A,B:section.key` names, if any, and its key."""
    names, _, key = given.rpartition(":")
    return [name for each in names.lower().split(",") if (name := each.strip())], key


@cache
def _keys() -> list[str]:
    return [entry.key for entry in Scenario().settings()]


def _suggestion(key: str, known: list[str]) -> str:
    name = key.lower().rpartition(".")[2]
    close = [other for other in known if other.endswith(f".{name}")]
    close = get_close_matches(key.lower(), close or known, n=1, cutoff=0 if close else 0.6)
    return f"did you mean {close[0]}?" if close else "`lightloom init` writes them all"
