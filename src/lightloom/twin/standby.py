"""Triage in a replay: it learns of each fault when that strikes, and places standby modules."""

import math

from lightloom.arrays import Floats
from lightloom.optics.triage.engine import Forecaster, Triage
from lightloom.optics.triage.settings import TriageSettings
from lightloom.scenario import Control, Scenario
from lightloom.twin.results import LayerLoss

_FORECASTERS: dict[str, Forecaster] = {
    "harmful": lambda _, chances: None if chances is None else 1 - chances,
    "silent": lambda *_: None,
}


class StandbyModules:
    """Only `predictive` control ranks. Under the others, the modules stay evenly spread."""

    def __init__(self, scenario: Scenario, servers: int, control: Control) -> None:
        spares, prediction = scenario.hot_spares, scenario.prediction
        settings = TriageSettings(
            round(spares.share * servers), spares.horizon, epsilon=prediction.epsilon
        )
        names = [str(server) for server in range(servers)]
        self._triage = Triage(names, settings, _FORECASTERS.get(prediction.forecasts))
        self._refresh_s = spares.refresh
        self._next_refresh_s = 0.0 if control == "predictive" else math.inf
        self._unprotected = self._unprotected_in_shadow = 0

    def fault(self, server: int, start_s: float) -> bool:
        """Learn of a fault, and say whether its server had a standby module."""
        self._refresh(start_s)
        outcome = self._triage.fault(str(server), start_s)
        if not outcome.repeated:
            self._unprotected += not outcome.protected
            self._unprotected_in_shadow += not outcome.protected_if_deployed
        return outcome.protected

    def chances(self, now_s: float) -> Floats | None:
        """Each server's chance of a fault within the horizon, from the faults so far."""
        self._refresh(now_s)
        return self._triage.chances(now_s)

    def loss(self) -> LayerLoss:
        guard, shadow = self._triage.guard, self._unprotected_in_shadow
        bound = (1 + guard.epsilon) * shadow + guard.credit
        return LayerLoss("faults with no hot spare", self._unprotected, shadow, bound)

    def _refresh(self, now_s: float) -> None:
        # Of the refreshes between two faults, only the last has any effect.
        if now_s >= self._next_refresh_s:
            last_s = now_s // self._refresh_s * self._refresh_s
            self._triage.refresh(last_s)
            self._next_refresh_s = last_s + self._refresh_s
