"""No forecast can take the loss past (1 + epsilon) x the even spread's, plus the credit."""

import numpy as np
import pytest

from lightloom.optics.guard import Guard
from lightloom.optics.triage.engine import Triage
from lightloom.optics.triage.settings import TriageSettings

SERVERS, SPARES, CREDIT, EPSILON, DAYS = 60, 12, 20, 0.01, 200
NAMES = [str(number) for number in range(SERVERS)]
EVEN = np.isin(NAMES, Triage(NAMES, TriageSettings(SPARES)).hot_spares(0))
HARMS = ["wrong", "nan", "silent", "turning", "baiting", "random"]


def worst_excess(harm, seed, credit=CREDIT):
    """Run a world that is against the forecast. Return how near the loss came to the bound.

    Losses are counted here, from the spares in place before each day's simultaneous faults.
    """
    chance, day = np.random.default_rng(seed), 0

    def forecaster(now, ours):
        if harm == "silent" and day % 7:
            return None
        if harm == "nan" and day % 3:
            return np.where(chance.random(SERVERS) < 0.5, np.nan, np.inf)
        return chance.random(SERVERS) if harm == "random" else 1.0 - EVEN

    triage = Triage(NAMES, TriageSettings(SPARES, credit=credit), forecaster)
    loss = deployed_loss = 0
    worst = -np.inf
    for day in range(DAYS):
        if harm != "silent" or day % 50 == 0:
            triage.refresh(day)
        held = np.isin(NAMES, triage.hot_spares(day))
        assert held.sum() == SPARES
        # Faults on the forecast's own picks win it trust, whether or not it may act.
        picks = ~EVEN & (np.cumsum(~EVEN) <= SPARES)
        behave = {"turning": day < DAYS / 4, "baiting": (held == EVEN).all()}.get(harm, False)
        struck = np.flatnonzero(picks if behave else EVEN)
        for server in chance.permutation(struck)[: chance.integers(1, SPARES + 1)]:
            assert triage.fault(NAMES[server], day).protected == held[server]
            loss, deployed_loss = loss + (not held[server]), deployed_loss + (not EVEN[server])
            worst = max(worst, loss - (1 + EPSILON) * deployed_loss - credit)
    return worst


@pytest.mark.parametrize("credit", [0, 3, CREDIT])
@pytest.mark.parametrize("harm", HARMS)
def test_a_harmful_forecast_never_passes_the_bound(harm, credit):
    assert max(worst_excess(harm, seed, credit) for seed in range(3)) <= 1e-9


def test_the_bound_is_nearly_reached():
    assert worst_excess("baiting", 0) > -1


def test_the_bound_breaks_when_the_balance_is_taken_out(monkeypatch):
    monkeypatch.setattr(Guard, "settle", lambda *losses, **named: None)
    assert worst_excess("baiting", 0) > 5 * CREDIT


@pytest.mark.parametrize(
    ("chances", "reason"),
    [(None, "stale"), (np.full(SERVERS, np.nan), "unsure"), (np.ones(3), "unsure")],
)
def test_a_forecast_that_says_nothing_leaves_the_even_spread(chances, reason):
    triage = Triage(NAMES, TriageSettings(SPARES), lambda now, ours: chances)
    triage.refresh(0)
    assert (triage.handover, triage.guard.handovers) == (reason, {reason: 1})
    assert triage.hot_spares(0) == NAMES[2::5]
    assert {risk.risk for risk in triage.server_risks(0)} == {None}


def test_a_small_credit_moves_only_the_best_spares():
    chances = np.arange(SERVERS) / SERVERS
    triage = Triage(NAMES, TriageSettings(SPARES, credit=2), lambda now, ours: chances)
    triage.refresh(0)
    assert set(triage.hot_spares(0)) == set(NAMES[12::5]) | {"58", "59"}


def test_chips_of_one_server_that_fail_together_are_one_fault():
    triage = Triage(NAMES, TriageSettings(SPARES))
    assert [triage.fault("0", 5).repeated for _ in range(3)] == [False, True, True]
    assert triage.guard.balance == pytest.approx(EPSILON)
