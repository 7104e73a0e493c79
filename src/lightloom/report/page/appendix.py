"""What lets a reader check the page: its warnings, and the settings with their sources."""

from collections.abc import Iterator, Mapping, Sequence

from lightloom.machine.spec import ClusterSpec
from lightloom.report.page.parts import Cell, Chapter, PageTable, Row, Text, Verbatim
from lightloom.scenario import Scenario
from lightloom.scenario.inference import DeclaredService
from lightloom.scenario.scope import Use, is_read
from lightloom.scenario.setups import Setup
from lightloom.scenario.training import Rung
from lightloom.twin.results import Inputs
from lightloom.units import MINUTE_S, format_duration

TUNED = "chosen by trial, as the best for this design"


def appendix(
    scenario: Scenario,
    setups: Sequence[Setup],
    use: Use,
    inputs: Inputs,
    warnings: Sequence[str],
    sources: Mapping[str, str],
) -> list[Chapter]:
    """`setups` are the designs as they were run. `sources` are of some `DESIGN:key`s."""
    limits = Text(
        "There is one queue, with no quotas. Unless the log has time limits, the scheduler knows "
        "how long each job will run. So waits are optimistic on every design."
        + " Costs leave out storage, taxes and resale, and power does not vary with use."
        * (use.command == "compare")
    )
    said = Text("This run gave these warnings:", points=[Verbatim(each) for each in warnings])
    how = Text(
        "These are the values that the designs ran with. Change one with `--set name=value`; a "
        "name that starts with a design's is for that design alone. Where the source is "
        "\N{LEFT DOUBLE QUOTATION MARK}assumed\N{RIGHT DOUBLE QUOTATION MARK}, nobody measured the "
        "figure: put in your own.",
        small=True,
    )
    rows = sorted(_settings(scenario, setups, use, inputs, sources), key=lambda row: not row.flag)
    table = PageTable("Settings", ["Setting", "Value", "Source"], rows, long=True, wordy=True)
    title, blocks = ("Warnings and limits", [said, limits]) if warnings else ("Limits", [limits])
    return [
        Chapter("warnings", title, blocks),
        Chapter("settings", "Settings and their sources", [how, table]),
    ]


def _settings(
    scenario: Scenario,
    setups: Sequence[Setup],
    use: Use,
    inputs: Inputs,
    sources: Mapping[str, str],
) -> Iterator[Row]:
    """Those that this run read, so no tenants or logins, as a report gets passed around.

    A default's source does not vouch for another value.
    """
    given = {"jobs.file": inputs.jobs, "faults.file": inputs.faults}
    for entry, default in zip(scenario.settings(), Scenario().settings(), strict=True):
        key, meaning = entry.key, entry.meaning
        section, _, name = key.partition(".")
        # Only a duration is declared as text and held as a number.
        field = type(getattr(scenario, section)).model_fields[name]
        duration = any(isinstance(each, str) for each in (field.default, *(field.examples or ())))
        readers = [at for at in setups if is_read(key, use, [at])]
        own = {
            at.name: found
            for at in setups
            if (at in readers or key in at.recipe.settings)
            and (found := _own(at, key, entry.value, sources))
        }
        value, source, changed = _text(entry.value, duration), entry.source, entry != default
        if key in given:
            value, changed = given[key], given[key] not in ("none", "synthetic")
            source = "set for this run" if changed or entry != default else ""
        elif changed and default.value in (None, {}, ()):
            source = "set for this run"
        elif changed:
            source = f"set for this run; the default is {_text(default.value, duration)}"
        if value and any(at.name not in own for at in readers):
            cells = [Cell(Verbatim(value)), Cell(source or "default")]
            yield Row(f"`{key}`", cells, meaning, flag="set" * changed)
            meaning = ""
        for design, (its, source) in own.items():
            cells = [Cell(Verbatim(_text(its, duration) or "not set")), Cell(source)]
            yield Row(f"`{design}:{key}`", cells, meaning, flag="tuned" * (source == TUNED))
            meaning = ""


def _own(
    setup: Setup, key: str, shared: object, sources: Mapping[str, str]
) -> tuple[object, str] | None:
    """A design's value and its source, unless it is the one that the scenario gives to all."""
    value, spec = setup.scenario.value(key), setup.design.scale_up
    if source := sources.get(f"{setup.name}:{key}"):
        return value, source
    if key in ("cluster.racks", "cluster.pods") and isinstance(spec, ClusterSpec):
        built = getattr(spec, key.partition(".")[2])
        if built != value:
            return built, "follows from the size that was asked for"
    if key in setup.recipe.settings or value != shared:
        return value, "the design's own"
    return None


def _text(value: object, duration: bool) -> str:
    match value:
        case None | {} | () if not value:
            return ""
        case bool():
            return str(value).lower()
        case float() if duration:
            exact = f" ({value:,.12g} s)" if value >= MINUTE_S else ""
            return format_duration(value) + exact
        case float() | int():
            return f"{value:,.12g}"
        case (int(), *_):
            return "x".join(map(str, value))
        case DeclaredService():
            given = (f"{key} {_text(at, False)}" for key, at in value if at and key != "model")
            return f"{value.model} ({', '.join(given)})"
        case Rung():
            return f"{value.model} from {value.chips:,}"
        case tuple():
            return ", ".join(_text(getattr(each, "name", each), False) for each in value)
        case dict():
            return ", ".join(f"{ours}={theirs}" for ours, theirs in value.items())
    return str(value)
