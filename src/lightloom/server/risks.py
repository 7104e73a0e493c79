"""Triage, kept in the store a module at a time, so that one host's readings are a small write."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Self

from pydantic_core import from_json, to_json

from lightloom.optics.triage.engine import Triage
from lightloom.optics.triage.settings import TriageSettings
from lightloom.optics.triage.snapshot import plain_module
from lightloom.scenario import Scenario
from lightloom.server.names import Names

_CORE = "triage"
_MODULE = "triage module "


class StoredTriage(Triage):
    """`pieces` gives what to store, and `load` takes it back."""

    @classmethod
    def load(cls, pieces: Mapping[str, str], names: Names, scenario: Scenario) -> Self:
        chosen = TriageSettings(
            round(scenario.hot_spares.share * len(names.servers)),
            scenario.hot_spares.horizon,
            scenario.server.telemetry_max_age,
            epsilon=scenario.prediction.epsilon,
        )
        if _CORE not in pieces:
            return cls(names.servers, chosen)
        snapshot = from_json(pieces[_CORE])
        for piece in (from_json(text) for name, text in pieces.items() if name.startswith(_MODULE)):
            snapshot["modules"][piece["key"]] = piece["module"]
            if piece["place"]:
                snapshot["occupants"][piece["place"]] = piece["key"]
            if (serial := piece["module"]["serial"]) and piece["key"] != f"serial {serial}":
                snapshot["shared_serials"].append(serial)
        return cls.restore(snapshot, names.servers, chosen)

    def core(self) -> dict[str, str | None]:
        """Everything but the modules: the guard's balance, the spares and the fault history."""
        return {_CORE: to_json(self.snapshot(with_modules=False)).decode()}

    def pieces(self) -> dict[str, str | None]:
        """The modules that the last readings changed."""
        modules, found = self.modules, dict[str, str | None]()
        for key in sorted(modules.changed):
            found[_piece_name(key)] = None
            if module := modules.known.get(key):
                place = module.place if modules.is_fitted(key) else None
                piece = {"key": key, "place": place, "module": plain_module(module)}
                found[_piece_name(key)] = to_json(piece).decode()
        return found


def _piece_name(key: str) -> str:
    # A key holds a device's own text, which may be too long for an index, or hold a NUL.
    return _MODULE + sha256(key.encode()).hexdigest()[:32]


def guard_balance(pieces: Mapping[str, str]) -> float:
    """The balance as it is stored."""
    return float(from_json(pieces[_CORE])["balance"]) if _CORE in pieces else 0.0
