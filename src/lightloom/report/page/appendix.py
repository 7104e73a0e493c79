"""What lets a reader check the page: its warnings, and the settings with their sources."""

from collections.abc import Sequence

from lightloom.report.page.parts import Cell, Chapter, PageTable, Row, Text, Verbatim
from lightloom.scenario import Scenario
from lightloom.scenario.scope import Use, is_read
from lightloom.scenario.setups import Setup
from lightloom.scenario.training import Rung
from lightloom.twin.results import Inputs
from lightloom.units import MINUTE_S, format_duration


def appendix(
    scenario: Scenario, setups: Sequence[Setup], use: Use, inputs: Inputs, warnings: Sequence[str]
) -> list[Chapter]:
    """`setups` are the designs as they were run, after any tuning."""
    limits = Text(
        "The scheduler knows how long each job will run, so waits are optimistic on every design. "
        "Costs leave out interest, staff, floor space and repairs, and power does not vary with "
        "use.",
        small=True,
    )
    said = Text("This run gave these warnings:", points=[Verbatim(each) for each in warnings])
    how = Text(
        "Change one with `--set name=value`. Where the source is \N{LEFT DOUBLE QUOTATION MARK}"
        "assumed\N{RIGHT DOUBLE QUOTATION MARK}, nobody measured the figure: put in your own. "
        "Under a value are any that designs have of their own, or were tuned to.",
        small=True,
    )
    header = ["Setting", "Value", "Source"]
    table = PageTable(
        "Settings", header, _settings(scenario, setups, use, inputs), long=True, wordy=True
    )
    return [
        Chapter("warnings", "Warnings and limits", [said, limits] if warnings else [limits]),
        Chapter("settings", "Settings and their sources", [how, table]),
    ]


def _settings(scenario: Scenario, setups: Sequence[Setup], use: Use, inputs: Inputs) -> list[Row]:
    """Those that this run read, so no tenants or logins, as a report gets passed around.

    A default's source does not vouch for another value.
    """
    given = {"jobs.file": inputs.jobs, "faults.file": inputs.faults}
    shown = []
    for entry, default in zip(scenario.settings(), Scenario().settings(), strict=True):
        section, _, name = entry.key.partition(".")
        own = [at for at in setups if at.scenario.value(entry.key) != entry.value]
        if not (
            is_read(entry.key, use, setups) or any(at.scenario.is_set(entry.key) for at in own)
        ):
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
        others = (f"{at.name}: {_text(at.scenario.value(entry.key), duration)}" for at in own)
        cells = [Cell(Verbatim(value), Verbatim("; ".join(others))), Cell(source or "default")]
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
