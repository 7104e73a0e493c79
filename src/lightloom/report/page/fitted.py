"""What the user's own measurements changed, for both reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from lightloom.report.page.parts import Text, Verbatim
from lightloom.scenario import Scenario


@dataclass(frozen=True, slots=True)
class FittedFigures:
    """`notes` say what `--measured` made of the scenario that was `given`."""

    given: Scenario
    notes: Sequence[str]

    def blocks(self) -> list[Text]:
        points = [Verbatim(each[:1].upper() + each[1:].rstrip(".") + ".") for each in self.notes]
        return [Text("", "What your measurements changed:", points)] * bool(points)

    def sources(self, fitted: Scenario) -> dict[str, str]:
        """Of each `DESIGN:key` that they set."""
        return {
            f"{name}:{key}": "fitted to your measurements"
            for name, own in fitted.of_designs.items()
            for key, value in own.items()
            if value != self.given.of_designs.get(name, {}).get(key)
        }

    def without_notes(self, warnings: Sequence[str]) -> list[str]:
        return [each for each in warnings if each not in self.notes]
