"""Opening what was stored in version 1 of the scenario file, and of a sweep's names."""

from collections.abc import Mapping
from contextlib import suppress

from lightloom.errors import InputError
from lightloom.machine.chips import find_chip
from lightloom.scenario.whole import Scenario
from lightloom.units import parse_duration

_RENAMED = {
    "break_even.low_comm_share": "compare.low_comm_share",
    "break_even.high_comm_share": "compare.high_comm_share",
    "training.reference_chip": "jobs.recorded_on",
}
_DROPPED = {
    "break_even.served_tolerance": 0.005,
    "break_even.wait_tolerance": 60.0,
    "break_even.max_growth": 3.0,
    "early_swaps.servers": 0,
    "early_swaps.credit": 600.0,
}
_DEFAULT_CHIPS = {"costs.chip_usd": 15_000, "costs.chip_w": 400, "network.port_bytes_per_s": 50e9}
"""`init` wrote these whatever the chip, which now brings its own."""
_DEFAULTS = _DEFAULT_CHIPS | {"domains.scale_out_gbps": 200, "jobs.span_pods": False}
_FIRST_DEFAULTS = {
    "costs.switch_port_usd": 1_000,
    "faults.fiber_rate_per_day": 0,
    "faults.switch_port_rate_per_day": 0,
}
"""Those of the first release, which left them out of a name too."""
_NEVER_NAMED = ("run.", "tables.", "compare.", "jobs.file", "faults.file")


def from_version_1(settings: Mapping[str, object], where: object) -> Scenario:
    """The scenario that a file of version 1 with these settings means."""
    kept = {_RENAMED.get(key, key): at for key, at in settings.items() if key not in _DROPPED}
    is_a100 = False
    with suppress(InputError):
        is_a100 = find_chip(str(kept.get("training.chip", "A100"))) == find_chip("A100")
    for key, usual in _DEFAULT_CHIPS.items():
        # An A100's own figures are these, but for its watts.
        if kept.get(key) == usual and not (is_a100 and key == "costs.chip_w"):
            del kept[key]
    dropped = {
        key: type(_DROPPED[key])(parse_duration(str(settings[key]), f"{where}: {key}"))
        for key in _DROPPED.keys() & settings
    }
    return Scenario(dropped=dropped).changed(kept, where)


def as_version_1(scenario: Scenario) -> dict[str, str]:
    """The settings that went into the name of a sweep's point in version 1."""
    usual, old_keys = Scenario(), {new: old for old, new in _RENAMED.items()}
    first = {} if scenario.faults.links else _FIRST_DEFAULTS
    named = {
        key: str(entry.value)
        for entry in scenario.settings()
        if not (key := old_keys.get(entry.key, entry.key)).startswith(_NEVER_NAMED)
        and entry.value not in (usual.value(entry.key), _DEFAULTS.get(key), first.get(key))
    }
    return named | {key: str(at) for key, at in scenario.dropped.items() if at != _DROPPED[key]}
