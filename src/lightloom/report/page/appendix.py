"""What lets a reader check the page: its warnings, and the settings with their sources."""

from collections.abc import Sequence

from lightloom.report.page.parts import Cell, Row, Section, Table, Text, Verbatim
from lightloom.scenario import Scenario
from lightloom.scenario.designs import CompareSections
from lightloom.scenario.optics import OpticalSections
from lightloom.scenario.queue import QueueSections
from lightloom.scenario.replay import ReplaySections
from lightloom.scenario.training import Rung, TrainingSections
from lightloom.twin.results import Inputs
from lightloom.units import MINUTE_S, format_duration

# A report gets passed around, and the live controller's tables hold token hashes and addresses.
# So only the tables that a replay reads are shown.
_SHOWN = {
    name
    for group in (ReplaySections, QueueSections, TrainingSections, CompareSections, OpticalSections)
    for name in group.model_fields
}


def appendix(
    scenario: Scenario, inputs: Inputs, warnings: Sequence[str], unread: Sequence[str] = ()
) -> list[Section]:
    limits = Text(
        "The scheduler knows how long each job will run, so waits are optimistic on every design. "
        "Costs leave out interest, staff, floor space and repairs, and power does not vary with "
        "use.",
        small=True,
    )
    said = Text("This run gave these warnings:", points=[Verbatim(each) for each in warnings])
    how = Text(
        "Change one with `--set name=value`. Where the source is \N{LEFT DOUBLE QUOTATION MARK}"
        "assumed\N{RIGHT DOUBLE QUOTATION MARK}, nobody measured the figure: put in your own. A "
        "design may have values of its own for some.",
        small=True,
    )
    header = ["Setting", "Value", "Source"]
    table = Table("Settings", header, _settings(scenario, inputs, unread), long=True, wordy=True)
    return [
        Section("warnings", "Warnings and limits", [said, limits] if warnings else [limits]),
        Section("settings", "Settings and their sources", [how, table]),
    ]


def _settings(scenario: Scenario, inputs: Inputs, unread: Sequence[str]) -> list[Row]:
    """Every setting of a replay. A default's source does not vouch for another value."""
    given = {"jobs.file": inputs.jobs, "faults.file": inputs.faults}
    shown = []
    for entry, default in zip(scenario.settings(), Scenario().settings(), strict=True):
        section, _, name = entry.key.partition(".")
        if section not in _SHOWN or entry.key in unread:
            continue
        # Only a duration is declared as text and held as a number.
        field = type(getattr(scenario, section)).model_fields[name]
        duration = any(isinstance(each, str) for each in (field.default, *(field.examples or ())))
        value, source, changed = _text(entry.value, duration), entry.source, entry != default
        if entry.key in given:
            value, changed = given[entry.key], given[entry.key] not in ("none", "synthetic")
            source = "set for this run" if changed or entry != default else ""
        elif changed and default.value in (None, {}):
            source = "set for this run"
        elif changed:
            source = f"set for this run; the default is {_text(default.value, duration)}"
        cells = [Cell(Verbatim(value)), Cell(source or "default")]
        shown.append(Row(f"`{entry.key}`", cells, entry.meaning, flag="set" * changed))
    return sorted(shown, key=lambda row: not row.flag)


def _text(value: object, duration: bool) -> str:
    match value:
        case None | {} | () if not value:
            return "not set"
        case bool():
            return str(value).lower()
        case float() if duration:
            exact = f" ({value:,.12g} s)" if value >= MINUTE_S else ""
            return format_duration(value) + exact
        case float() | int():
            return f"{value:,.12g}"
        case (int(), *_):
            return "x".join(map(str, value))
        case Rung():
            return f"{value.model} from {value.chips:,}"
        case tuple():
            return ", ".join(_text(getattr(each, "name", each), False) for each in value)
        case dict():
            return ", ".join(f"{ours}={theirs}" for ours, theirs in value.items())
    return str(value)
