"""Scenario files, and the settings laid over them."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from lightloom.api.options import ClusterOptions, settings_of
from lightloom.formats.output import write_file
from lightloom.formats.scenario_file import read_scenario, scenario_text
from lightloom.scenario import Scenario
from lightloom.scenario.scope import refuse_unread

ScenarioSource = Scenario | str | PathLike[str] | None


@dataclass(frozen=True, slots=True)
class WrittenScenario:
    """Where a scenario went, and how many settings it holds."""

    file: str
    settings: int


def write_scenario(file: str | PathLike[str], *, force: bool = False) -> WrittenScenario:
    """Write a commented scenario file with every setting at its default."""
    write_file(Path(file), scenario_text(), force)
    return WrittenScenario(str(file), len(Scenario().settings()))


def resolve_scenario(
    source: ScenarioSource, options: ClusterOptions, command: str | None = None
) -> Scenario:
    """Lay the `settings` among `options` over a scenario, and over them the other options.

    A `command` that takes no designs is named, so that settings which it never reads are refused.
    """
    if not isinstance(source, Scenario):
        source = Scenario() if source is None else read_scenario(Path(source))
    if options.get("racks") is not None:
        source = source.changed({"run.chips": None})
    if options.get("chips") or options.get("racks"):
        source = source.changed({"compare.budget_usd": None, "compare.megawatts": None})
    chosen = source.changed(settings_of(options))
    if command:
        refuse_unread(options.get("settings") or (), command)
    return chosen
