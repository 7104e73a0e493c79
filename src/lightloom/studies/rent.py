"""Renting as a rival: an owner pays for every hour, and a renter only for those that jobs hold."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from lightloom import checks
from lightloom.machine.catalogue import Sourced
from lightloom.scenario import Scenario
from lightloom.scenario.setups import Setup
from lightloom.studies.capacity import Measured
from lightloom.studies.paired import Estimate
from lightloom.studies.results import Rent
from lightloom.twin.ledger import Ledger


def check_rent(scenario: Scenario, setups: Sequence[Setup], recording: Setup) -> None:
    known = list(dict.fromkeys(each.name for each in (recording, *setups)))
    if (name := scenario.compare.rent_design) and name.lower() not in known:
        checks.refuse("compare.rent_design", name, f"use one of {', '.join(known)}")
    if name and not any(_offers(scenario, setups, recording)):
        checks.refuse("compare.rent_design", name, "no rent is published for it, so pass --rent")


def rent_against(
    own: Estimate, scenario: Scenario, measured: Mapping[str, Measured], recording: Setup
) -> Rent | None:
    """The cheapest offer, against a cluster whose useful chip-hour costs `own` when it is full."""
    found = []
    for name, usd in _offers(scenario, [at.setup for at in measured.values()], recording):
        # The log's own chip-hours are those that its machine held.
        held = _held_for_useful(measured[name]) if name in measured else 1.0
        if held:
            below = own.over(usd.value * held)
            dearest = own.mean / (usd.high * held)
            found.append(
                Rent(name, usd.value, usd.source, usd.value * held, below, usd.high, dearest)
            )
    return min(found, key=lambda each: each.usd_per_useful_chip_hour, default=None)


def _offers(
    scenario: Scenario, setups: Sequence[Setup], recording: Setup
) -> Iterator[tuple[str, Sourced]]:
    """The user's quote, or else the published rent of each product."""
    name, usd = (scenario.compare.rent_design or "").lower(), scenario.compare.rent_usd
    if usd:
        yield name or recording.name, Sourced(usd, usd, usd, "yours")
        return
    for setup in (recording, *setups):
        if (sold := setup.recipe.product) and sold.rent_usd and name in ("", setup.name):
            yield setup.name, sold.rent_usd


def _held_for_useful(measured: Measured) -> float | None:
    """The chip-hours that jobs hold for each useful one. A rented machine fails too."""
    ledgers = [seed.ledger_chips for seed in measured.seeds]
    held = fmean(sum(each.values()) - Ledger(**each).outside_slices for each in ledgers)
    return held / done if (done := fmean(measured.capacities)) else None
