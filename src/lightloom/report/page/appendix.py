"""What lets a reader check the page: the settings, and the replays as a table to download."""

from dataclasses import dataclass

from lightloom.formats.output import csv_text
from lightloom.scenario import Scenario
from lightloom.scenario.designs import CompareSections
from lightloom.scenario.optics import OpticalSections
from lightloom.scenario.replay import ReplaySections
from lightloom.scenario.training import Rung, TrainingSections
from lightloom.twin.results import Comparison, Inputs
from lightloom.units import MINUTE_S, format_duration

# A report gets passed around, and the live controller's tables hold token hashes and addresses.
# So only the tables that a replay reads are shown.
_SHOWN = {
    name
    for group in (ReplaySections, TrainingSections, CompareSections, OpticalSections)
    for name in group.model_fields
}


@dataclass(frozen=True, slots=True)
class ShownSetting:
    key: str
    value: str
    meaning: str
    source: str
    changed: bool


def shown_settings(scenario: Scenario, inputs: Inputs) -> list[ShownSetting]:
    """Every setting of a replay. A default's source does not vouch for another value."""
    given = {"jobs.file": inputs.jobs, "faults.file": inputs.faults}
    shown = []
    for entry, default in zip(scenario.settings(), Scenario().settings(), strict=True):
        section, _, name = entry.key.partition(".")
        if section not in _SHOWN:
            continue
        # Only a duration is declared as text and held as a number.
        declared = type(getattr(scenario, section)).model_fields[name].default
        duration = isinstance(declared, str) and isinstance(default.value, float)
        value, source, changed = _text(entry.value, duration), entry.source, entry != default
        if entry.key in given:
            value, changed = given[entry.key], given[entry.key] not in ("none", "synthetic")
            source = "set for this run" if changed or entry != default else ""
        elif changed and default.value in (None, {}):
            source = "set for this run"
        elif changed:
            source = f"set for this run; the default is {_text(default.value, duration)}"
        shown.append(ShownSetting(entry.key, value, entry.meaning, source or "default", changed))
    return shown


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


def runs_csv(result: Comparison) -> str:
    """A row for each replay of the verdict, with its whole ledger."""
    rows = [
        {
            "jobs_file": result.input.jobs,
            "faults_file": result.input.faults,
            "fabric": run.fabric,
            "control": run.control,
            "seed": run.seed,
            "chips": run.chips,
            "makespan_s": run.makespan_s,
            "goodput": run.goodput,
            "served": run.served,
            "wait_mean_s": run.wait_s.mean,
            "wait_p99_s": run.wait_s.p99,
            **{f"{entry}_chip_s": value for entry, value in run.ledger_chip_s.items()},
        }
        for run in result.runs
    ]
    return csv_text(list(rows[0]), [list(row.values()) for row in rows])
